using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios;

sealed class Order
{
    public long Id;
    public byte[]? Details;
}

sealed class Node(Node? next)
{
    public readonly Node? Next = next;
}

static class Cache
{
    public static readonly Dictionary<string, Order> entries = [];
    public static Node? Chain { get; set; }
    public static readonly ConditionalWeakTable<object, Guid[]> Attached = [];
}

// Has a field of the same name, which must not get the blame.
static class OtherCache
{
    public static readonly List<int> entries = [1];
}

static class Memory
{
    static object? sink;
    static readonly List<object> Kept = [];

    [MethodImpl(Work.Optimized)] static void Small() { for (int i = 0; i < 2500; i++) sink = new object(); }
    [MethodImpl(Work.Optimized)] static void Large() => sink = new byte[58_800 - 24];
    [MethodImpl(Work.Optimized)] static void Rare() => sink = new byte[1200 - 24];

    // Each round takes 120,000 bytes, in a pattern that a fixed stride locks on to: 50%, 49% and 1%.
    public static void Periodic(int[] args) => Work.Start("worker", () =>
    {
        for (int round = 0; round < args[0]; round++)
        {
            Small();
            Large();
            Rare();
        }
    }).Join();

    [MethodImpl(Work.Optimized)] static void Leaked() { for (int i = 0; i < 2000; i++) Kept.Add(new long[125]); }
    [MethodImpl(Work.Optimized)] static void Garbage() { for (int i = 0; i < 8000; i++) sink = new int[250]; }
    [MethodImpl(Work.Optimized)] static void LargeGarbage() => sink = new byte[2 << 20];
    [MethodImpl(Work.Optimized)] static void Cached(object[] slots) { for (int i = 0; i < slots.Length; i++) slots[i] = new short[500]; }

    // Each round leaks 2,048,000 bytes if the second number is 1, refills a cache of 8,192,000, and makes garbage.
    // The third number is 1 for background collections.
    public static void Rounds(int[] args)
    {
        var cache = new object[8000];
        for (int round = 0; round < args[0]; round++)
        {
            if (args[1] == 1) Leaked();
            Cached(cache);
            Garbage();
            LargeGarbage();
            sink = null;
            long background = GC.GetGCMemoryInfo(GCKind.Background).Index;
            GC.Collect(2, GCCollectionMode.Forced, blocking: args[2] == 0);
            for (int i = 0; args[2] == 1 && i < 200 && GC.GetGCMemoryInfo(GCKind.Background).Index == background; i++) Thread.Sleep(1);
            Thread.Sleep(60);
        }
        Console.WriteLine($"background {GC.GetGCMemoryInfo(GCKind.Background).Index}");
        // None of this has met a collection that could free it.
        LargeGarbage();
        LargeGarbage();
        GC.Collect(0);
        GC.KeepAlive(cache);
    }

    // More objects than the agent follows at once.
    public static void Hoard(int[] args)
    {
        for (int i = 0; i < args[0]; i++) Kept.Add(GC.AllocateUninitializedArray<byte>(200_000 - 24));
        GC.Collect();
    }

    // Collections that compact and collections that sweep.
    public static void Moving(int[] args)
    {
        var slots = new object[50_000];
        for (int round = 0; round < args[0]; round++)
        {
            for (int i = 0; i < 2 * slots.Length; i++) slots[(i * 7) % slots.Length] = new byte[i % 100];
            GC.Collect(round % 3, GCCollectionMode.Forced, blocking: true, compacting: round % 2 == 0);
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: false);
        }
    }

    // That many orders of 32 bytes, each with 1,024 of details, and a list of nodes of 24. Each line of input adds as many orders.
    [ReadyLater]
    public static void Holding(int[] args)
    {
        GC.KeepAlive(OtherCache.entries);
        for (int i = 0; i < args[1]; i++) Cache.Chain = new Node(Cache.Chain);
        Cache.Attached.Add(Cache.entries, new Guid[10_000]);
        Func<bool> add = () =>
        {
            foreach (int i in Enumerable.Range(Cache.entries.Count, args[0])) Cache.entries["order " + i] = new Order { Id = i, Details = new byte[1000] };
            Console.WriteLine($"holding {Cache.entries.Count}, {GCSettings.LatencyMode}");
            return Console.In.ReadLine() != null;
        };
        while (add()) { }
    }
}

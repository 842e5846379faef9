using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Scenarios;

// Every method here burns CPU under a name that the compiler or the runtime spells differently from the source.
static class Names
{
    static void Burn() => Work.Burn(60);

    sealed class Box<T>
    {
        public Box() => Burn();

        public void Put(T item, List<T[]> others) => Burn();

        public static class Lid<TColor>
        {
            public static void Close<TForce>(TColor color, TForce force) => Burn();
        }
    }

    static class Left
    {
        public struct Item;
    }

    interface IRunner
    {
        Task RunAsync();
    }

    sealed class Runner : IRunner
    {
        async Task IRunner.RunAsync()
        {
            await Task.Yield();
            Burn();
        }
    }

    static void Overload(int number, string text) => Burn();

    static unsafe void Overload(ref double number, byte* bytes, int[,] grid, long? optional, Left.Item item) => Burn();

    static void Twin(System.Threading.Timer? timer) => Burn();

    static void Twin(System.Timers.Timer? timer) => Burn();

    static void 計算() => Burn();

    static IEnumerable<int> Iterate(int count)
    {
        Burn();
        yield return count;
    }

    public static void All(int[] args)
    {
        new Box<int>().Put(1, []);
        new Box<string>().Put("", []);
        Box<long>.Lid<byte>.Close(1, 2.0);
        double number = 0;
        Overload(1, "");
        unsafe
        {
            Overload(ref number, null, new int[1, 1], null, default);
        }
        Twin((System.Threading.Timer?)null);
        Twin((System.Timers.Timer?)null);
        計算();
        _ = Iterate(1).Sum();
        Func<int, int> lambda = x =>
        {
            Burn();
            return x + args.Length;
        };
        lambda(1);
        int captured = 0;
        void Local(char letter)
        {
            Burn();
            captured++;
        }
        Local('a');
        ((IRunner)new Runner()).RunAsync().Wait();
        Awaits.FetchAsync(1).Wait();
        Awaits.FetchAsync("").Wait();
        Awaits.ConvertAsync(1f).Wait();
    }

    public static void Threads(int[] args)
    {
        string[] names = ["semi;colon (and) [brackets]", "fourteen bytes😀 and more", "escape\u001b[31m\nnewline", ""];
        foreach (string name in names) Work.Start(name, Burn).Join();
    }
}

static class Awaits
{
    public static async Task FetchAsync(int id)
    {
        Work.Burn(60);
        await Task.Delay(1);
        Work.Burn(60);
    }

    public static async Task FetchAsync(string key)
    {
        await Task.Delay(1);
        Work.Burn(60);
    }

    public static async Task ConvertAsync<T>(T value)
    {
        await Task.Delay(1);
        Work.Burn(60);
    }
}

static class Tiers
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Once(long x)
    {
        Work.Burn(100); // tier-0 line
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long LongLoop(long x)
    {
        for (long i = 0; i < 150_000_000; i++) x = (x * 6364136223846793005) + i; // OSR line
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Often(long x)
    {
        long result = Work.Loop(20_000); // promoted line
        return result + x;
    }

    public static void All(int[] args)
    {
        Work.Sink += Once(1) + LongLoop(1);
        for (double end = Work.CpuMilliseconds() + 1000; Work.CpuMilliseconds() < end;) Work.Sink += Often(1);
    }
}

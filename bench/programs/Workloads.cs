using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.IO.MemoryMappedFiles;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.Logging;

namespace Bench;

// Programs that work until they are killed. Each counts what it gets done in a file that the benchmark maps too.
static unsafe class Workloads
{
    const MethodImplOptions Optimized = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    static MemoryMappedViewAccessor? view;
    static long* progress;
    static long divisor = 3;

    static void Main(string[] args)
    {
        if (args[0] == "hello") Console.WriteLine("Hello, World!");
        if (args[0] == "collect") Collect();
        if (args[0] == "cycles") Cycles();
        if (args[0] == "stopped") Stopped();
        if (args.Length == 1) return;
        view = MemoryMappedFile.CreateFromFile(File.Open(args[0], FileMode.Open, FileAccess.ReadWrite, FileShare.ReadWrite), null, 0,
            MemoryMappedFileAccess.ReadWrite, HandleInheritability.None, false).CreateViewAccessor();
        progress = (long*)view.SafeMemoryMappedViewHandle.DangerousGetHandle();
        int[] numbers = args.Skip(2).Select(text => int.Parse(text, CultureInfo.InvariantCulture)).ToArray();
        if (args[1] == "busy") Busy(numbers[0], numbers[1], numbers[2]);
        if (args[1] == "handoff") Handoff();
        if (args[1] == "throw") Repeat(1, 30, Throw);
        if (args[1] == "contend") Repeat(4, 30, Contend);
        if (args[1] == "allocate") Repeat(1, 40, Allocate);
        if (args[1] == "hold") Hold(numbers[0]);
        if (args[1] == "service") Serve();
        else Console.WriteLine("ready");
        Thread.Sleep(-1);
    }

    // No loop and no call, so no safe point.
    [MethodImpl(Optimized)]
    static long Straight(long x, long d)
    {
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        return (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
    }

    [MethodImpl(Optimized)]
    static long Looping(long x)
    {
        for (int i = 0; i < 20_000; i++) x = (x * 6364136223846793005) + i;
        return x;
    }

    // 60% of the time in Straight and 40% in Looping, in rounds of random length that no clock can lock on to.
    [MethodImpl(Optimized)]
    static void Rounds(int thread)
    {
        var random = new Random(thread);
        for (long x = 1; ;)
        {
            long start = Stopwatch.GetTimestamp();
            long tenth = random.Next(200_000, 1_000_000);
            for (; Stopwatch.GetTimestamp() < start + (6 * tenth); progress[thread * 16]++)
            {
                for (int i = 0; i < 400; i++) x = Straight(x, divisor);
            }
            for (; Stopwatch.GetTimestamp() < start + (10 * tenth); progress[thread * 16]++) x = Looping(x);
        }
    }

    [MethodImpl(Optimized)]
    static int Descend(int depth, Action work)
    {
        if (depth > 1) return Descend(depth - 1, work) + 1;
        work();
        return 0;
    }

    static void Busy(int busy, int parked, int depth)
    {
        for (int i = 0; i < parked; i++) new Thread(() => Descend(depth, () => Thread.Sleep(-1))).Start();
        foreach (int thread in Enumerable.Range(0, busy)) new Thread(() => Descend(depth, () => Rounds(thread))).Start();
    }

    static void Handoff()
    {
        AutoResetEvent ping = new(true), pong = new(false);
        static void Play(AutoResetEvent mine, AutoResetEvent other)
        {
            for (long x = 1; mine.WaitOne(); other.Set())
            {
                for (int i = 0; i < 40; i++) x = Straight(x, divisor);
                progress[0]++;
            }
        }
        new Thread(() => Play(ping, pong)).Start();
        new Thread(() => Play(pong, ping)).Start();
    }

    static void Repeat(int threads, int depth, Action work)
    {
        for (int i = 0; i < threads; i++) new Thread(() => Descend(depth, () => { for (; ; Interlocked.Increment(ref progress[0])) work(); })).Start();
    }

    static void Throw()
    {
        try { Descend(6, () => throw new InvalidOperationException()); }
        catch (InvalidOperationException) { }
    }

    static readonly object Gate = new();

    // Held for long enough that the others give up spinning and wait.
    static void Contend()
    {
        lock (Gate) Looping(1);
        Looping(2);
    }

    static object? sink;

    [MethodImpl(Optimized)]
    static void Allocate()
    {
        for (int i = 0; i < 1000; i++) sink = new byte[i % 2 == 0 ? 24 : 976];
    }

    sealed record Link(object? Next);

    // Lists of 1,000 objects each.
    static void Hold(int count)
    {
        sink = Enumerable.Range(0, count / 1000).Select(_ => Enumerable.Range(0, 1000).Aggregate((Link?)null, (next, _) => new Link(next))).ToList();
        GC.Collect();
        new Thread(() => { for (; ; ) progress[0] = Math.Max(progress[0], (long)(1000 * Milliseconds(Nap))); }).Start();
        static void Nap() => Thread.Sleep(1);
        // dotnet-gcdump sees its last events only once later ones have come.
        new Thread(() => { for (; ; Thread.Sleep(100)) GC.Collect(0); }).Start();
    }

    // Young and full collections beside a heap of 2 GB.
    static void Collect()
    {
        byte[][] heap = Enumerable.Range(0, 2_000_000).Select(_ => new byte[1000]).ToArray();
        GC.Collect();
        TimeSpan before = GC.GetTotalPauseDuration();
        for (int i = 1; i <= 20_000; i++)
        {
            Allocate();
            if (i % 5000 == 0) GC.Collect();
        }
        Console.WriteLine($"paused {(GC.GetTotalPauseDuration() - before).TotalMicroseconds}");
        GC.KeepAlive(heap);
    }

    static double Median(IEnumerable<double> values) => values.Order().ElementAt(values.Count() / 2);

    static double Milliseconds(Action work)
    {
        long start = Stopwatch.GetTimestamp();
        work();
        return Stopwatch.GetElapsedTime(start).TotalMilliseconds;
    }

    // The time of a start and a stop alone, with nothing between them and with 20 ms of work.
    static void Cycles()
    {
        static double Cycle(int loops)
        {
            double starting = Milliseconds(() => Sonde.Profiler.Start());
            for (int i = 0; i < loops; i++) Looping(i);
            return starting + Milliseconds(() => Sonde.Profiler.Stop().Dispose());
        }
        Console.Write($"{Cycle(0):F1} ms the first time, then {Median(Enumerable.Repeat(0, 300).Select(Cycle).ToList()):F2} ms");
        Console.Write($", or {Median(Enumerable.Repeat(1000, 100).Select(Cycle).ToList()):F2} ms around 20 ms of work");
        Console.Write($"; a label's scope takes {Median(Enumerable.Range(0, 9).Select(_ => Milliseconds(() => { for (int i = 0; i < 1_000_000; i++) Sonde.Profiler.Label("key", "value").Dispose(); })).ToList()):F0} ns");
    }

    // Allocating, throwing and collecting, after a profile has been taken or not.
    static void Stopped()
    {
        if (Environment.GetEnvironmentVariable("PROFILE_FIRST") == "1")
        {
            Sonde.Profiler.Start(new Sonde.ProfilerOptions { Events = Sonde.Events.Cpu | Sonde.Events.Alloc | Sonde.Events.Exception });
            Sonde.Profiler.Stop().Dispose();
        }
        Console.Write($"took {Median(Enumerable.Range(0, 15).Select(_ => Milliseconds(() => { for (int i = 0; i < 500; i++) { Allocate(); Throw(); Looping(i); } })).ToList())}");
    }

    sealed record Order(int Id, string Customer, decimal Total);

    static void Serve()
    {
        WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
        builder.Logging.ClearProviders();
        WebApplication service = builder.Build();
        service.Urls.Add("http://127.0.0.1:0");
        // The benchmark switches the labels on and off.
        service.Use((context, next) => Volatile.Read(ref progress[32]) == 0 ? next(context) : Middleware.Labelled(context, next));
        service.MapGet("/orders/{id:int}", (int id) =>
        {
            Interlocked.Increment(ref progress[0]);
            return Results.Json(Enumerable.Range(id, 5).Select(number => new Order(number, "customer " + number, number * 1.5m)));
        });
        service.StartAsync().Wait();
        Console.WriteLine($"port {new Uri(service.Urls.First()).Port} ready");
    }
}

static class Middleware
{
    public static async Task Labelled(HttpContext context, RequestDelegate next)
    {
        using (Sonde.Profiler.Label("endpoint", "/orders")) await next(context);
    }
}

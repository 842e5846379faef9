using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios;

static class Splits
{
    static long divisor = 3;

    // No loop and no call, so no safe point.
    [MethodImpl(Work.Optimized)]
    static long Straight(long x, long d)
    {
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        x = (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
        return (((((((x | long.MinValue) / d) ^ x) / d) ^ x) / d) ^ x) / d;
    }

    [MethodImpl(Work.Optimized)]
    static void Round(double milliseconds)
    {
        long x = 1;
        double end = Work.CpuMilliseconds() + (0.6 * milliseconds);
        for (double left = 0.6 * milliseconds; left > 0; left = end - Work.CpuMilliseconds())
        {
            for (int i = 1000 + (int)(left * 1000); i > 0; i--) x = Straight(x, divisor);
        }
        Work.Burn(0.4 * milliseconds);
    }

    // 60% in Straight and 40% in Loop, beside a thread that only sleeps.
    public static void SixtyForty(int[] args)
    {
        Work.Start("sleeper", () => Thread.Sleep(-1));
        Work.Start("worker", () =>
        {
            for (int i = 0; i < args[0] / 250; i++) Round(250);
        }).Join();
    }

    [MethodImpl(Work.Optimized)] static long Parse(long count) { long x = 1; for (long i = 0; i < count; i++) x = (x * 6364136223846793005) + i; return x; }
    [MethodImpl(Work.Optimized)] static long Render(long count) { long x = 2; for (long i = 0; i < count; i++) x = (x * 6364136223846793005) + i; return x; }

    static void Spend(Func<long, long> work, double milliseconds)
    {
        double end = Work.CpuMilliseconds() + milliseconds;
        for (double left = milliseconds; left > 0; left = end - Work.CpuMilliseconds()) Work.Sink += work(100_000 + (long)(left * 300_000));
    }

    // The CPU time of two methods.
    public static void TwoMethods(int[] args)
    {
        Spend(Parse, args[0]);
        Spend(Render, args[1]);
    }

    // Both loops end up inside one compiled method.
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Heavy(long x)
    {
        for (int i = 0; i < 30_000_000; i++) x = (x * 6364136223846793005) + i; // heavy line
        return x;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Light(long x)
    {
        for (int i = 0; i < 10_000_000; i++) x = (x * 6364136223846793005) + i; // light line
        return x;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Both(long x)
    {
        x = Heavy(x); // heavy call
        return Light(x); // light call
    }

    [MethodImpl(Work.Optimized)]
    static long Host(long x) => Both(x);

    public static void Inlined(int[] args)
    {
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) Work.Sink += Host(Work.Sink);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void InKernel(FileStream zeros, byte[] buffer, double milliseconds)
    {
        for (double end = Work.CpuMilliseconds() + milliseconds; Work.CpuMilliseconds() < end;) zeros.ReadExactly(buffer);
    }

    // Half of the time in system calls, where a perf clock is blind.
    public static void HalfInKernel(int[] args) => Work.Start("worker", () =>
    {
        using var zeros = new FileStream("/dev/zero", FileMode.Open, FileAccess.Read, FileShare.ReadWrite, 0);
        var buffer = new byte[4 << 20];
        for (int i = 0; i < args[0] / 100; i++)
        {
            InKernel(zeros, buffer, 50);
            Work.Burn(50);
        }
    }).Join();

    // Each thread lives for less than a tick.
    public static void BriefThreads(int[] args)
    {
        for (int i = 0; i < args[0]; i++) Work.Start("brief", () => Work.Burn(1.5)).Join();
    }

    // Two threads that hand a turn back and forth.
    public static void Handoff(int[] args)
    {
        using AutoResetEvent ping = new(true), pong = new(false);
        Thread Player(AutoResetEvent mine, AutoResetEvent other) => Work.Start("player", () =>
        {
            for (int i = 0; i < args[0]; i++)
            {
                mine.WaitOne();
                other.Set();
            }
        });
        foreach (Thread player in new[] { Player(ping, pong), Player(pong, ping) }) player.Join();
    }

    sealed record Link(object? Next);

    // Nearly all of the time goes to collections.
    public static void Collecting(int[] args)
    {
        Link? chain = null;
        for (int i = 0; i < 500_000; i++) chain = new Link(chain);
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) GC.Collect();
        GC.KeepAlive(chain);
        Console.WriteLine($"paused {(long)GC.GetTotalPauseDuration().TotalMicroseconds}");
    }
}

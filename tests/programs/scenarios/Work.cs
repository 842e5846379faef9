using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Scenarios;

public static unsafe class Work
{
    public const MethodImplOptions Optimized = MethodImplOptions.NoInlining | (MethodImplOptions)512; // AggressiveOptimization

    public static long Sink;

    [DllImport("libc")]
#if !MONO
    [SuppressGCTransition]
#endif
    static extern int clock_gettime(int clock, long* time);

    // Work is measured out in the thread's own CPU time, so a busy machine does not change the right answer.
    public static double CpuMilliseconds()
    {
        long* time = stackalloc long[2];
        _ = clock_gettime(3, time);
        return (time[0] * 1e3) + (time[1] / 1e6);
    }

    [MethodImpl(Optimized)]
    public static long Loop(long count)
    {
        long x = 1;
        for (long i = 0; i < count; i++) x = (x * 6364136223846793005) + i;
        return x;
    }

    [MethodImpl(Optimized)]
    public static void Burn(double milliseconds)
    {
        // Reading the clock lets the scheduler in, which draws samples to that spot, so it is read only a few times.
        double end = CpuMilliseconds() + milliseconds;
        for (double left = milliseconds; left > 0; left = end - CpuMilliseconds()) Sink += Loop(100_000 + (long)(left * 300_000));
    }

    public static void Require(bool condition, string failure = "a check failed")
    {
        if (!condition) Environment.FailFast(failure);
    }

    public static Thread Start(string name, Action action)
    {
        var thread = new Thread(() => action(), 16 << 20) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    public static void Park(int count)
    {
        for (int i = 0; i < count; i++) new Thread(() => Thread.Sleep(-1), 256 << 10) { Name = "parked", IsBackground = true }.Start();
    }

    // Repeats each action on a thread of its own: until the test is ready, and then for a while.
    public static void Repeat(int milliseconds, params Action[] actions)
    {
        using var stop = new CancellationTokenSource();
        Thread[] threads = actions.Select(action => Start("repeater", () =>
        {
            while (!stop.IsCancellationRequested) action();
        })).ToArray();
        Program.Ready();
        Thread.Sleep(milliseconds);
        stop.Cancel();
        foreach (Thread thread in threads) Require(thread.Join(30_000), "a thread hangs");
    }
}

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Net;
using System.Net.Sockets;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios;

// A busy machine stretches any wait, so these time their own and print the totals, in microseconds.
static unsafe class Waits
{
    static readonly SortedDictionary<string, double> Totals = [];
    static readonly object Gate = new();

    [DllImport("libc")]
    static extern int poll(void* descriptors, long count, int timeout);

    // The time on a processor or in the queue for one. A lock spins before it blocks, for long if the machine is busy.
    static double Runnable() => File.ReadAllText("/proc/thread-self/schedstat").Split(' ').Take(2).Sum(double.Parse) / 1000;

    static void Timed(string name, Action wait)
    {
        double runnable = Runnable();
        long start = Stopwatch.GetTimestamp();
        wait();
        double elapsed = Stopwatch.GetElapsedTime(start).TotalMicroseconds;
        Totals[name] = Totals.GetValueOrDefault(name) + elapsed;
        Totals[name + "-blocked"] = Totals.GetValueOrDefault(name + "-blocked") + Math.Max(0, elapsed - (Runnable() - runnable));
    }

    static void PrintTotals()
    {
        foreach ((string name, double time) in Totals) Console.WriteLine($"{name} {(long)time}");
    }

    // Another thread takes hold, and lets go after a while.
    static void Held(int milliseconds, Action take, Action release, string name, Action wait)
    {
        bool taken = false;
        Thread holder = Work.Start("holder", () =>
        {
            take();
            Volatile.Write(ref taken, true);
            Thread.Sleep(milliseconds);
            release();
        });
        while (!Volatile.Read(ref taken)) Thread.Yield();
        Timed(name, wait);
        holder.Join();
    }

    [MethodImpl(Work.Optimized)] static void Run() => Work.Burn(60);
    [MethodImpl(Work.Optimized)] static void Sleep() { Thread.Sleep(90); Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void Poll() => Work.Require(poll(null, 0, 45) == 0, "poll was interrupted");
    [MethodImpl(Work.Optimized)] static void Receive(Socket socket) => Work.Require(socket.Receive(new byte[1]) == 1);
    [MethodImpl(Work.Optimized)] static void OnEvent(WaitHandle signal) => Work.Require(signal.WaitOne());
    [MethodImpl(Work.Optimized)] static void OnTask(Task task) { task.Wait(); Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void OnSemaphore(SemaphoreSlim semaphore) { semaphore.Wait(); Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void OnLock(Action enter, Action exit) { enter(); exit(); Work.Sink++; }

    [MethodImpl(Work.Optimized)]
    static void OnMonitor()
    {
        lock (Gate) Work.Sink++;
    }

    static void ContendMonitor(int milliseconds) => Held(milliseconds, () => Monitor.Enter(Gate), () => Monitor.Exit(Gate), "OnMonitor", OnMonitor);

    // One thread goes through every state, beside a pool that has nothing to do.
    public static void EveryState(int[] args) => Work.Start("worker", () =>
    {
        Task.Run(() => { }).Wait();
        using var listener = new Socket(SocketType.Stream, ProtocolType.Tcp);
        listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        listener.Listen();
        using var client = new Socket(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
        client.Connect(listener.LocalEndPoint!);
        using Socket server = listener.Accept();
        using var signal = new AutoResetEvent(false);
        for (int round = 0; round < args[0]; round++)
        {
            Timed("Run", Run);
            Timed("Sleep", Sleep);
            ContendMonitor(70);
            Timed("Poll", Poll);
            Held(50, () => { }, () => client.Send(new byte[1]), "Receive", () => Receive(server));
            Held(35, () => { }, () => signal.Set(), "OnEvent", () => OnEvent(signal));
        }
        PrintTotals();
    }).Join();

    public static void EveryLock(int[] args) => Work.Start("worker", () =>
    {
        // System.Threading.Lock is newer than the assemblies that this is compiled against.
        object? newLock = Type.GetType("System.Threading.Lock") is { IsPublic: true } type ? Activator.CreateInstance(type) : null;
        Action Method(string name) => newLock!.GetType().GetMethod(name, [])!.CreateDelegate<Action>(newLock);
        using var semaphore = new SemaphoreSlim(0);
        for (int round = 0; round < args[0]; round++)
        {
            ContendMonitor(150);
            if (newLock == null) continue;
            (Action enter, Action exit) = (Method("Enter"), Method("Exit"));
            Held(150, enter, exit, "OnLock", () => OnLock(enter, exit));
            var done = new TaskCompletionSource();
            Held(150, () => { }, done.SetResult, "OnTask", () => OnTask(done.Task));
            Held(150, () => { }, () => semaphore.Release(), "OnSemaphore", () => OnSemaphore(semaphore));
        }
        PrintTotals();
    }).Join();

    // One wait is interrupted at once, and another never ends.
    public static void Unfinished(int[] args)
    {
        Monitor.Enter(Gate);
        Thread interrupted = Work.Start("interrupted", () =>
        {
            try { OnMonitor(); }
            catch (ThreadInterruptedException) { Thread.Sleep(-1); }
        });
        Work.Start("stuck", OnMonitor);
        Thread.Sleep(100);
        interrupted.Interrupt();
        Thread.Sleep(args[0] - 100);
    }

    // Among hundreds of threads that never run, one wakes after long enough to have been thought of as such.
    public static void LateRiser(int[] args)
    {
        Work.Park(args[0]);
        Work.Start("worker", () =>
        {
            Thread.Sleep(2300);
            for (int i = 0; i < 10; i++) Timed("Poll", Poll);
            PrintTotals();
        }).Join();
    }

    sealed class CommonException : Exception;
    sealed class OtherException<T> : Exception;

    [MethodImpl(Work.Optimized)]
    static void Throw(Exception error)
    {
        try { throw error; }
        catch (Exception) { Work.Sink++; }
    }

    [MethodImpl(Work.Optimized)] static void Often() { Throw(new CommonException()); Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void Seldom() { Throw(new CommonException()); Work.Sink++; }

    [MethodImpl(Work.Optimized)]
    static void Dereference(object? nothing)
    {
        try { Work.Sink += nothing!.GetHashCode(); }
        catch (NullReferenceException) { Work.Sink++; }
    }

    // Each of two threads throws that many at one site, and a few elsewhere.
    public static void Storm(int[] args)
    {
        foreach (Thread thread in Enumerable.Range(0, 2).Select(_ => Work.Start("thrower", () =>
        {
            for (int i = 1; i <= args[0]; i++)
            {
                Often();
                if (i == args[0] / 2) Seldom();
                if (i % 1000 == 0) Throw(new OtherException<int>());
                if (i % 5000 == 0) Dereference(null);
            }
        })).ToArray()) thread.Join();
    }

    sealed record Link(object? Next);

    // Collections of every generation and kind, beside a thread that only computes.
    public static void Collections(int[] args)
    {
        TimeSpan pausedBefore = GC.GetTotalPauseDuration();
        int[] before = [GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2)];
        Link? chain = null;
        for (int i = 0; i < 400_000; i++) chain = new Link(chain);
        for (int round = 0; round < args[0]; round++)
        {
            for (int generation = 0; generation <= 2; generation++) GC.Collect(generation);
            long background = GC.GetGCMemoryInfo(GCKind.Background).Index;
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            while (GC.GetGCMemoryInfo(GCKind.Background).Index == background) Thread.Sleep(1);
            Thread.Sleep(5);
        }
        GC.KeepAlive(chain);
        Console.WriteLine($"paused {(long)(GC.GetTotalPauseDuration() - pausedBefore).TotalMicroseconds}");
        Console.WriteLine($"full {GC.CollectionCount(2) - before[2]}");
        Console.WriteLine($"latency {GCSettings.LatencyMode}");
    }

    // A thread that only computes, and is stopped by another's collections.
    public static void Bystander(int[] args)
    {
        Link? chain = null;
        for (int i = 0; i < 3_000_000; i++) chain = new Link(chain);
        GC.Collect();
        bool stop = false;
        Thread worker = Work.Start("worker", () => { while (!Volatile.Read(ref stop)) Work.Loop(1_000_000); });
        TimeSpan before = GC.GetTotalPauseDuration();
        for (int round = 0; round < args[0]; round++)
        {
            Thread.Sleep(30);
            GC.Collect();
        }
        Volatile.Write(ref stop, true);
        worker.Join();
        Console.WriteLine($"paused {(long)(GC.GetTotalPauseDuration() - before).TotalMicroseconds}");
        GC.KeepAlive(chain);
    }

    public static void Paced(int[] args)
    {
        int thrown = 0;
        for (var clock = System.Diagnostics.Stopwatch.StartNew(); clock.ElapsedMilliseconds < args[0]; Thread.Sleep(1))
        {
            try
            {
                throw new FormatException(); // paced line
            }
            catch (FormatException)
            {
                thrown++;
            }
        }
        Console.WriteLine($"thrown {thrown}");
    }

    [ReadyLater]
    public static void Lifetimes(int[] args)
    {
        Work.Start("a thread whose name is longer than the kernel's", () => Thread.Sleep(-1));
        Work.Start("another thread with a long name", () => Thread.Sleep(-1));
        Thread.Sleep(50);
        Program.Ready();
        Thread.Sleep(200);
        Work.Start("a thread that lives for a while", () => Thread.Sleep(300)).Join();
        Thread.Sleep(200);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int BlockOnTask() => Task.Delay(50).ContinueWith(_ => 1, TaskScheduler.Default).Result;

    public static void SyncOverAsync(int[] args)
    {
        ThreadPool.SetMinThreads(8, 8);
        Task.WaitAll(Enumerable.Range(0, 4).Select(_ => Task.Run(() => Enumerable.Range(0, args[0] / 50).Sum(_ => BlockOnTask()))).ToArray());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Queue()
    {
        lock (Gate) Thread.Sleep(5);
    }

    public static void Convoy(int[] args) => Work.Repeat(args[0], Queue, Queue, Queue, Queue, Queue);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long CompileOne(long seed)
    {
        ParameterExpression x = Expression.Parameter(typeof(long));
        Expression body = x;
        for (int i = 0; i < 60; i++) body = Expression.Condition(Expression.GreaterThan(x, Expression.Constant(seed + i)), Expression.Multiply(x, x), body);
        return Expression.Lambda<Func<long, long>>(body, x).Compile()(seed);
    }

    public static void Compiling(int[] args)
    {
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) Work.Sink += CompileOne(Work.Sink % 1000);
    }

    // Awaits, a lock that is seldom contended, a few exceptions and a little garbage.
    public static void Healthy(int[] args) => Task.WaitAll(Enumerable.Range(0, 4).Select(_ => Served.Requests(args[0] / 20, () =>
    {
        Work.Burn(2);
        OnMonitor();
        GC.KeepAlive(new byte[20_000]);
        Often();
    })).ToArray());
}

static class Served
{
    public static async Task Requests(int count, Action serve)
    {
        for (int i = 0; i < count; i++)
        {
            await Task.Delay(15);
            serve();
        }
    }
}

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using Sonde;

namespace Scenarios;

// Sonde.dll. These check their own results, or save them in the current folder.
static class Api
{
    [MethodImpl(Work.Optimized)] static void Outside() { Work.Burn(100); GC.KeepAlive(new byte[4 << 20]); }
    [MethodImpl(Work.Optimized)] static void Inside() { Work.Burn(200); GC.KeepAlive(new byte[4 << 20]); }

    static long WeightOf(CallTree tree, string method) => tree.Nodes.Where(node => node.Name == $"Scenarios.Api.{method}()").Sum(node => node.TotalWeight);

    static void Throws<T>(Action call) where T : Exception
    {
        try { call(); }
        catch (Exception error) when (error.GetType() == typeof(T)) { return; }
        Work.Require(false, "no " + typeof(T));
    }

    public static void Windows(int[] args)
    {
        for (int round = 0; round < 2; round++)
        {
            Outside();
            Profiler.Start(new ProfilerOptions { Events = Events.Cpu | Events.Alloc });
            Throws<InvalidOperationException>(() => Profiler.Start());
            using (Profiler.Mark("the work")) Inside();
            Profiler.Pause();
            Outside();
            Profiler.Resume();
            Inside();
            using Profile profile = Profiler.Stop();
            Outside();
            (CallTree cpu, CallTree allocated) = (profile.GetTree(), args[0] == 1 ? profile.GetTree(Events.Alloc) : profile.GetTree());
            Console.WriteLine($"inside {WeightOf(cpu, "Inside")} outside {WeightOf(cpu, "Outside") + WeightOf(allocated, "Outside")} " +
                              $"allocated {WeightOf(allocated, "Inside")} compiled {cpu.WeightIn(State.Compiled)}");
            Throws<IOException>(() => profile.Save("no/such/folder.sonde"));
            foreach (string name in new[] { "api.sonde", "api.pprof", "api.html" }) profile.Save(name);
        }
        Throws<InvalidOperationException>(() => Profiler.Stop());
        Throws<ArgumentOutOfRangeException>(() => Profiler.Start(new ProfilerOptions { Interval = TimeSpan.Zero }));
    }

    [MethodImpl(Work.Optimized)] static void Unlabelled() { Work.Burn(10); Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void Serve(int milliseconds) { Work.Burn(milliseconds); Work.Sink++; }

    static async Task Endpoint(string path, int milliseconds)
    {
        using Activity activity = new Activity(path).Start();
        using (Profiler.Label("endpoint", path))
        {
            await Task.Yield();
            Serve(milliseconds);
            await Task.Run(() => Serve(milliseconds));
            await Task.Delay(1);
            Serve(milliseconds);
        }
        Console.WriteLine($"{path} {activity.TraceId}");
    }

    // Two endpoints that cost 75% and 25%, among other work on the same pool threads.
    public static void Endpoints(int[] args)
    {
        Profiler.LabelActivities = true;
        using IDisposable recording = Profiler.Record("endpoints.sonde", new ProfilerOptions { Interval = TimeSpan.FromMilliseconds(1) });
        for (int round = 0; round < args[0]; round++) Task.WaitAll(Endpoint("/orders", 45), Endpoint("/health", 15), Task.Run(Unlabelled));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunDynamicCode()
    {
        var method = new DynamicMethod("Gone", typeof(void), null, typeof(Api).Module);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Api).GetMethod(nameof(Inside), System.Reflection.BindingFlags.NonPublic | System.Reflection.BindingFlags.Static)!);
        code.Emit(OpCodes.Call, typeof(Thread).GetMethod(nameof(Thread.MemoryBarrier))!);
        code.Emit(OpCodes.Ret);
        using (Profiler.Label("job", "dynamic")) method.CreateDelegate<Action>()();
    }

    // The thread has ended and its code has gone before anything is looked up.
    public static void Streaming(int[] args)
    {
        Profiler.Start(new ProfilerOptions { Segments = 4 });
        Work.Start("a thread that has long since ended", RunDynamicCode).Join();
        for (int i = 0; i < 4; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Profiler.CompleteSegment();
        Profiler.Stop().Dispose();
        using Segment segment = Profiler.TakeSegment()!;
        var lines = new SortedSet<string>();
        foreach (Sample sample in segment)
        {
            if (sample.GetLabel("job") != "dynamic") continue;
            lines.Add($"{sample.Thread.Name}|{sample.Thread.RuntimeId != 0}|{sample.Thread.Domain?.Name}|{sample.Thread.Domain?.ProcessId == Environment.ProcessId}");
            foreach (Frame frame in sample.Frames) lines.Add($"{frame.Kind}|{frame.Function}|{frame.Type}|{frame.Assembly}|{Path.GetFileName(frame.File)}|{frame.Line > 0}");
        }
        foreach (string line in lines) Console.WriteLine(line);
    }

    // Each line of input runs that many starts and stops, while threads come and go.
    public static void Cycles(int[] args)
    {
        Events[] events = [Events.Cpu, Events.Cpu | Events.Wall, Events.Cpu, Events.Alloc | Events.Heap | Events.Lock | Events.Exception];
        while (Console.In.ReadLine() != null)
        {
            bool stop = false;
            Thread churn = Work.Start("churn", () =>
            {
                while (!Volatile.Read(ref stop)) Work.Start("brief", () => { using (Profiler.Label("job", "brief")) GC.KeepAlive(new byte[Work.Loop(200_000) & 0xFFFF]); }).Join();
            });
            for (int i = 0; i < args[0]; i++)
            {
                Profiler.Start(new ProfilerOptions { Events = events[i % events.Length] });
                if (i % 2 == 0) Work.Loop(300_000);
                Profiler.Stop().Dispose();
            }
            Volatile.Write(ref stop, true);
            churn.Join();
            Profiler.Start();
            Profiler.Stop().Dispose();
            GC.Collect(2, GCCollectionMode.Aggressive);
            GC.WaitForPendingFinalizers();
            Console.WriteLine("cycled");
        }
    }

    [DllImport("libc")]
    static extern int __cxa_atexit(nint function, nint argument, nint library);

    // The process lingers as it exits, with a thread that still calls.
    public static void AfterShutdown(int[] args)
    {
        _ = __cxa_atexit(NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "usleep"), 500_000, 0);
        Console.WriteLine("started");
        Profiler.Start();
        Work.Start("late", () =>
        {
            try { for (; ; Thread.Sleep(5)) Profiler.Resume(); }
            catch (ProfilerShutDownException error) { Console.WriteLine(error.Message); }
        });
    }
}

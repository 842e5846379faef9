using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using Sonde;

namespace Scenarios;

sealed class Box<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Open<TKey>(T value, List<TKey>? keys, float weight) => Work.Burn(weight);
}

// What is particular to Mono, or cannot use the .NET 8 scenarios.
static class OnMono
{
    static object? sink;
    static readonly List<object> Kept = [];

    [MethodImpl(Work.Optimized)] static void Heavy() => Work.Burn(75); // heavy line
    [MethodImpl(Work.Optimized)] static void Light() => Work.Burn(25);

    public static void Split(int[] args)
    {
        Work.Park(args[1]);
        Work.Start("a worker with a rather long name", () =>
        {
            for (int i = 0; i < args[0] / 100; i++)
            {
                Heavy();
                Light();
            }
        }).Join();
    }

    unsafe delegate int Compare(int* left, int* right);
    [DllImport("libc")] static extern void qsort(int[] items, nint count, nint size, Compare compare);
    [DllImport("libc")] static extern void memset(byte[] bytes, int value, nint size);

    static void Spend(double milliseconds, Action action)
    {
        for (double end = Work.CpuMilliseconds() + milliseconds; Work.CpuMilliseconds() < end;) action();
    }

    static unsafe int Slowly(int* left, int* right) => (int)(Work.Loop(2000) & 0) + *left - *right;
    static unsafe void Sort() => qsort(Enumerable.Range(0, 300).Reverse().ToArray(), 300, 4, Slowly);
    static void Fill() => memset((byte[])(sink ??= new byte[4 << 20]), 1, 4 << 20);
    static void Format() => Work.Sink += string.Format("{0:N3} {1}", 1234.5, DateTime.UtcNow).Length;

    static Func<long, long> Emit()
    {
        var method = new DynamicMethod("emitted", typeof(long), [typeof(long)], typeof(OnMono));
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Work).GetMethod(nameof(Work.Loop))!);
        il.Emit(OpCodes.Ret);
        return (Func<long, long>)method.CreateDelegate(typeof(Func<long, long>));
    }

    static async Task Resumed()
    {
        await Task.Yield();
        Work.Burn(60);
    }

    public static void Frames(int[] args)
    {
        Spend(150, Sort);
        Spend(150, Fill);
        Spend(150, Format);
        Func<long, long> emitted = Emit();
        Spend(60, () => emitted(100_000));
        Box<int>.Open<short>(1, null, 60);
        Box<string>.Open<long>("", null, 60);
        Resumed().Wait();
    }

    [MethodImpl(Work.Optimized)] static void Throws() => throw new FormatException();
    [MethodImpl(Work.Optimized)] static int Faults(int[]? nothing) => nothing![0];
    [MethodImpl(Work.Optimized)] static void Holder(object gate) { lock (gate) Thread.Sleep(400); }
    [MethodImpl(Work.Optimized)] static void Blocked(object gate) { lock (gate) Work.Sink++; }
    [MethodImpl(Work.Optimized)] static void Leaked() { for (int i = 0; i < 8000; i++) Kept.Add(new long[124]); }
    [MethodImpl(Work.Optimized)] static void Garbage() { for (int i = 0; i < 24000; i++) sink = new int[248]; }

    static void Catch(Action action)
    {
        try { action(); }
        catch (SystemException) { Work.Sink++; }
    }

    // 300 and 100 exceptions, a wait of 300 ms, and 81,920,000 bytes kept beside three times as many of garbage.
    public static void Events(int[] args)
    {
        for (int i = 0; i < 300; i++) Catch(Throws);
        for (int i = 0; i < 100; i++) Catch(() => Faults(null));
        var gate = new object();
        Thread holder = Work.Start("holder", () => Holder(gate));
        Thread.Sleep(100);
        var clock = System.Diagnostics.Stopwatch.StartNew();
        Blocked(gate);
        Console.WriteLine($"waited {clock.ElapsedMilliseconds}");
        holder.Join();
        for (int round = 0; round < 10; round++)
        {
            Leaked();
            Garbage();
            GC.Collect();
            Thread.Sleep(110);
        }
        Console.WriteLine($"major {GC.CollectionCount(1)}");
    }

    static void InDomain() => Work.Start("visitor", () => Work.Burn((int)AppDomain.CurrentDomain.GetData("burn"))).Join();

    static void Visit(int milliseconds)
    {
        AppDomain domain = AppDomain.CreateDomain("second domain");
        domain.SetData("burn", milliseconds);
        domain.DoCallBack(InDomain);
        AppDomain.Unload(domain);
    }

    public static void Domains(int[] args) => Visit(200);

    [ReadyLater]
    public static void Stress(int[] args) => Work.Repeat(args[0],
        () => Catch(() => Faults(null)),
        () => Catch(() => Work.Sink /= Work.Sink & 0),
        () => { Format(); Sort(); },
        () => { Emit()(10_000); GC.Collect(); GC.WaitForPendingFinalizers(); },
        () => Work.Start("brief", Garbage).Join(),
        () => Visit(1));

    public static void Crash(int[] args)
    {
        Work.Burn(200);
        Throws();
    }

    public static void Api(int[] args)
    {
        Light();
        Profiler.Start(new ProfilerOptions { Interval = TimeSpan.FromMilliseconds(1) });
        using (Profiler.Label("phase", "heavy")) for (int i = 0; i < 3; i++) Heavy();
        using Profile profile = Profiler.Stop();
        profile.Save(Environment.GetEnvironmentVariable("TMPDIR") + "/api.sonde");
    }

    [DllImport("__Internal")] static extern unsafe void mono_counters_register_with_size(string name, int type, void* value, int size);

    // Prints "section|name|type|size|variance|unit|value" for each.
    public static unsafe void Counters(int[] args)
    {
        const int Word = 2, Text = 6, Runtime = 1 << 13;
        Counter.GetAll();
        var cells = (long*)Marshal.AllocHGlobal(16);
        (cells[0], cells[1]) = (-5_000_000_000, 0x7777_7777_FFFF_FFFE);
        mono_counters_register_with_size("late word", Word | Runtime, cells, 8);
        mono_counters_register_with_size("late int", Runtime, cells + 1, 4);
        mono_counters_register_with_size("late text", Text | Runtime, (void*)Marshal.StringToHGlobalAnsi("=a,\"b\""), 16);
        Counter.Register("orders", variance: Variance.Monotonic).Add(42);
        for (int i = GC.CollectionCount(1); i < 3; i++) GC.Collect();
        foreach (Counter c in Counter.GetAll()) Console.WriteLine($"{c.Section}|{c.Name}|{c.Type}|{c.Size}|{c.Variance}|{c.Unit}|{c.Sample()}");
    }

    // For the benchmark: a fixed amount of work.
    public static void Steady(int[] args)
    {
        Work.Park(args[0]);
        for (int i = 0; i < 2000; i++) Work.Sink += Work.Loop(1_000_000);
    }

    public static void Allocating(int[] args)
    {
        for (int i = 0; i < args[0]; i++) Format();
    }
}

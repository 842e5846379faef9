using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

// Call chains that defeat a frame-pointer walk. The methods are tiny, so that many samples land in prologues,
// epilogues and stubs. Each adds to its callee's result, so that none is a tail call.
static unsafe class Chains
{
    interface IStep
    {
        long Step(long x);
    }

    sealed class Stepper<T> : IStep
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public long Step(long x) => Frameless(x) + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Leaf(long x) => (x * 31) ^ (x >> 3);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Frameless(long x) => Leaf(x) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Dispatch(IStep step, long x) => step.Step(x) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Resizing(IStep step, long x)
    {
        long* scratch = stackalloc long[(int)(x & 7) + 1];
        scratch[0] = x;
        return Dispatch(step, scratch[0]) + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drive()
    {
        IStep[] steps = [new Stepper<string>(), new Stepper<object>(), new Stepper<Uri>()];
        long x = 1;
        for (int i = 0; i < 3_000_000; i++) x = Resizing(steps[i % 3], x);
        Work.Sink += x;
    }

    public static void Managed(int[] args) => Work.Start("worker", () =>
    {
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) Drive();
    }).Join();

    [UnmanagedCallersOnly]
    static long Callback(long x) => Work.Loop(x) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallNative(nint outer) => Work.Sink += ((delegate* unmanaged<delegate* unmanaged<long, long>, long>)outer)(&Callback);

    // The library is loaded only after sampling has begun.
    public static void Sandwich(int[] args) => Work.Start("worker", () =>
    {
        nint outer = NativeLibrary.GetExport(NativeLibrary.Load(AppContext.BaseDirectory + "libsandwich.so"), "sandwich_outer");
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) CallNative(outer);
    }).Join();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Descend(int depth)
    {
        if (depth > 1) return Descend(depth - 1) + 1;
        Work.Burn(300);
        return 1;
    }

    public static void Deep(int[] args)
    {
        foreach (int depth in args) Work.Start("depth " + depth, () => Descend(depth)).Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw() => throw new InvalidOperationException();

    // Catch and finally blocks are funclets, with frames of their own.
    [MethodImpl(Work.Optimized)]
    public static void Funclets(int[] args)
    {
        try
        {
            Throw();
        }
        catch (InvalidOperationException)
        {
            Work.Burn(args[0]);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Clock()
    {
        for (int i = 0; i < 10_000; i++) Work.Sink += System.Diagnostics.Stopwatch.GetTimestamp();
    }

    public static void Vdso(int[] args)
    {
        for (double end = Work.CpuMilliseconds() + args[0]; Work.CpuMilliseconds() < end;) Clock();
    }
}

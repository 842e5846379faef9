using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Scenarios;

// Programs that other profilers have crashed, hung or changed.
static unsafe class Hazards
{
    const string Library = "libhazards.so";

    [DllImport(Library)]
    static extern void churn_native_threads();

    [DllImport(Library)]
    static extern void throw_and_catch();

    [DllImport(Library)]
    static extern int count_interrupted_calls(int rounds);

    [DllImport(Library)]
    static extern int take_signal(int signal);

    [DllImport(Library)]
    static extern int signals_taken(int signal);

    [DllImport(Library)]
    static extern void block_all_signals();

    [DllImport(Library)]
    static extern int fork_and_wait(int megabytes);

    [DllImport(Library)]
    static extern void exec_shell(string script);

    [DllImport(Library)]
    static extern int open_until_refused();

    [DllImport(Library)]
    static extern void crash();

    [DllImport(Library)]
    static extern void run_on_coroutine_stack();

    [DllImport("libc")]
    static extern int raise(int signal);

    [DllImport("libc")]
    static extern void exit(int status);

    sealed class Holder
    {
        public int Value = 1;
    }

    [MethodImpl(Work.Optimized)]
    static int Read(Holder? holder) => holder!.Value;

    static void CatchNull()
    {
        try
        {
            Work.Sink += Read(null);
        }
        catch (NullReferenceException)
        {
            Work.Sink++;
        }
    }

    static void LoadAndUnload() => NativeLibrary.Free(NativeLibrary.Load(AppContext.BaseDirectory + "libRed.so"));

    static void ChurnManagedThread() => Work.Start("churn", () => NativeMemory.Free(NativeMemory.AllocZeroed(200_000))).Join();

    static void StartShell()
    {
        using Process shell = Process.Start("/bin/sh", ["-c", "exit 3"]);
        shell.WaitForExit();
        Work.Require(shell.ExitCode == 3, "a child was disturbed");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Afterwards() => Work.Burn(300);

    [ReadyLater]
    public static void Nulls(int[] args)
    {
        bool storming = true;
        void Storm()
        {
            while (Volatile.Read(ref storming)) CatchNull();
            Afterwards();
        }
        Thread[] threads = [Work.Start("nulls", Storm), Work.Start("nulls", Storm), Work.Start("nulls", Storm)];
        Program.Ready();
        Thread.Sleep(args[0]);
        Volatile.Write(ref storming, false);
        foreach (Thread thread in threads) thread.Join();
    }

    [ReadyLater]
    public static void Churn(int[] args) =>
        Work.Repeat(args[0], churn_native_threads, ChurnManagedThread, LoadAndUnload, throw_and_catch, run_on_coroutine_stack);

    [ReadyLater]
    public static void Everything(int[] args) => Work.Repeat(
        args[0], churn_native_threads, ChurnManagedThread, LoadAndUnload, throw_and_catch, run_on_coroutine_stack, CatchNull,
        Unloading.Churn, StartShell, () => Work.Burn(50));

    [ReadyLater]
    public static void Busy(int[] args) => Work.Repeat(args[0], () => Work.Burn(10));

    [ReadyLater]
    public static void BusyAndUnloading(int[] args) => Work.Repeat(args[0], () => Work.Burn(10), Unloading.Churn, CatchNull);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Recurse(int depth) => Recurse(depth + 1) + (int)Work.Loop(3000);

    public static void Overflow(int[] args) => new Thread(() => Recurse(0), 512 << 10) { IsBackground = false }.Start();

    public static void Interruptions(int[] args) => Console.WriteLine($"interrupted {count_interrupted_calls(args[0])}");

    // Takes the given signals while being sampled, and checks that its own raises arrive.
    public static void OwnHandlers(int[] args)
    {
        Work.Burn(50);
        foreach (int signal in args) Work.Require(take_signal(signal) == 0);
        Thread.Sleep(400);
        Work.Start("deaf", () =>
        {
            block_all_signals();
            Work.Burn(50);
        }).Join();
        foreach (int signal in args) signals_taken(signal);
        Afterwards();
        foreach (int signal in args) Work.Require(raise(signal) == 0 && signals_taken(signal) == 1, "a signal went astray");
    }

    public static void Fork(int[] args)
    {
        Work.Require(fork_and_wait(args[0]) == 0, "a forked child failed");
        Afterwards();
    }

    // Becomes a shell, at full speed, which prints the signals that it inherited.
    public static void Exec(int[] args)
    {
        Work.Start("busy", () => Work.Burn(10_000));
        Work.Burn(150);
        exec_shell("i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/$$/timers");
    }

    public static void ExitWhileThreadsStart(int[] args)
    {
        for (int i = 0; i < 2; i++) Work.Start("spawner", () => { while (true) ChurnManagedThread(); });
        Work.Burn(20);
        if (args[0] == 1) Environment.Exit(7);
        if (args[0] == 2) exit(7);
    }

    [ReadyLater]
    public static void Parked(int[] args)
    {
        Work.Park(args[0]);
        Program.Ready();
        Work.Start("worker", () => Work.Burn(args[1])).Join();
        GC.Collect();
    }

    // Thread exits must give back all that sampling them took.
    public static void ManyExits(int[] args)
    {
        int Mappings(int threads)
        {
            for (int i = 0; i < threads; i++) ChurnManagedThread();
            GC.Collect();
            GC.WaitForPendingFinalizers();
            Thread.Sleep(300);
            return File.ReadAllLines("/proc/self/maps").Length;
        }
        int before = Mappings(200);
        Console.WriteLine($"grew {Mappings(args[0]) - before}");
    }

    public static void NoDescriptors(int[] args)
    {
        Console.WriteLine("opening");
        int opened = open_until_refused();
        Afterwards();
        Work.Require(opened > 0);
    }

    public static void Die(int[] args)
    {
        Work.Start("busy", () => Work.Burn(60_000));
        Thread.Sleep(1500);
        var ways = new Dictionary<int, Action>
        {
            [0] = () => raise(9),
            [1] = () => Environment.FailFast("on purpose"),
            [2] = () => throw new InvalidOperationException("on purpose"),
            [3] = crash,
        };
        ways[args[0]]();
    }

    // Copies its input to its output, and exits with the given status.
    public static void Echo(int[] args)
    {
        Console.Out.Write(Console.In.ReadToEnd());
        Console.Error.Write("to stderr\n");
        Environment.Exit(args[0]);
    }

    public static void Child(int[] args)
    {
        using Process child = Process.Start("/bin/sh", ["-c", $"\"{Environment.ProcessPath}\" \"{AppContext.BaseDirectory}Scenarios.dll\" Splits.Inlined 200"]);
        child.WaitForExit();
        Afterwards();
    }
}

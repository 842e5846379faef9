using System;
using System.Globalization;
using System.Linq;
using System.Reflection;

namespace Scenarios;

// `dotnet Scenarios.dll Class.Method [numbers]` runs one scenario, whose right profile is known in advance.
static class Program
{
    static int Main(string[] args)
    {
        string[] name = args[0].Split('.');
        MethodInfo method = Type.GetType("Scenarios." + name[0], throwOnError: true)!.GetMethod(name[1])!;
        int[] numbers = args.Skip(1).Select(text => int.Parse(text, CultureInfo.InvariantCulture)).ToArray();
        if (!Attribute.IsDefined(method, typeof(ReadyLaterAttribute))) Ready();
        ((Action<int[]>)method.CreateDelegate(typeof(Action<int[]>)))(numbers);
        Console.WriteLine("done");
        return 0;
    }

    // Gives a test the time to attach.
    public static void Ready()
    {
        if (Environment.GetEnvironmentVariable("WAIT_FOR_ATTACH") == null) return;
#if !MONO
        // As any program has once it has started up. A first use can deadlock with an attach for Meters (docs/counters.md).
        System.Buffers.ArrayPool<char>.Shared.Return(System.Buffers.ArrayPool<char>.Shared.Rent(1));
#endif
        Console.WriteLine("ready");
        Console.In.ReadLine();
    }
}

// The scenario calls Program.Ready itself, so that the attach lands in the middle of its work.
sealed class ReadyLaterAttribute : Attribute;

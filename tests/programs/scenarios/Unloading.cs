using System;
using System.IO;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text.RegularExpressions;

namespace Scenarios;

// Code that is dropped as soon as it has run, so that the next takes its address. Red code is only ever called
// from Red, and blue from Blue: a stale name shows as the wrong colour.
static unsafe class Unloading
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Red(Func<long, long> code) => Work.Sink += code(8_000_000);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Blue(Func<long, long> code) => Work.Sink += code(8_000_000);

    static void Alternate(int rounds, Action<string, Action<Func<long, long>>> run)
    {
        for (int i = 0; i < rounds; i++)
        {
            run(i % 2 == 0 ? "Red" : "Blue", i % 2 == 0 ? Red : Blue);
            for (int pass = 0; pass < 3; pass++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }

    static void EmitCallToLoop(ILGenerator il)
    {
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Work).GetMethod(nameof(Work.Loop))!);
        il.Emit(OpCodes.Neg);
        il.Emit(OpCodes.Ret);
    }

    static void RunDynamicMethod(string colour, Action<Func<long, long>> call)
    {
        var method = new DynamicMethod(colour + "Code", typeof(long), [typeof(long)], typeof(Work), skipVisibility: true);
        EmitCallToLoop(method.GetILGenerator());
        call(method.CreateDelegate<Func<long, long>>());
    }

    static void RunExpression(string colour, Action<Func<long, long>> call)
    {
        ParameterExpression count = Expression.Parameter(typeof(long));
        Expression body = Expression.Negate(Expression.Call(typeof(Work).GetMethod(nameof(Work.Loop))!, count));
        call(Expression.Lambda<Func<long, long>>(body, colour + "Code", [count]).Compile());
    }

    static void RunEmitted(string colour, Action<Func<long, long>> call)
    {
        TypeBuilder type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName(colour), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule(colour).DefineType("Emitted.Type", TypeAttributes.Public);
        const MethodAttributes Static = MethodAttributes.Public | MethodAttributes.Static;
        EmitCallToLoop(type.DefineMethod(colour + "Code", Static, typeof(long), [typeof(long)]).GetILGenerator());
        call(type.CreateType().GetMethod(colour + "Code")!.CreateDelegate<Func<long, long>>());
    }

    static int unloaded;

    public static void RunPlugin(string colour, Action<Func<long, long>> call)
    {
        var context = new AssemblyLoadContext(colour, isCollectible: true);
        string path = AppContext.BaseDirectory + colour + ".dll";
        // One comes from a file, and the other from memory.
        Assembly plugin = colour == "Red" ? context.LoadFromAssemblyPath(path) : context.LoadFromStream(new MemoryStream(File.ReadAllBytes(path)));
        call(plugin.GetType("Plugin")!.GetMethod(colour + "Code")!.CreateDelegate<Func<long, long>>());
        context.Unloading += _ => unloaded++;
        context.Unload();
    }

    public static void DynamicMethods(int[] args) => Alternate(args[0], RunDynamicMethod);

    public static void Expressions(int[] args) => Alternate(args[0], RunExpression);

    public static void Emitted(int[] args) => Alternate(args[0], RunEmitted);

    public static void Plugins(int[] args)
    {
        Alternate(args[0], RunPlugin);
        Work.Require(unloaded == args[0] && AppDomain.CurrentDomain.GetAssemblies().Length < 60, "plugins were not unloaded");
    }

    // Each library stays for longer than the agent takes to notice it.
    public static void Libraries(int[] args) => Alternate(args[0], (colour, call) =>
    {
        nint library = NativeLibrary.Load($"{AppContext.BaseDirectory}lib{colour}.so");
        nint code = NativeLibrary.GetExport(library, colour + "Code");
        call(count => ((delegate* unmanaged<long, long>)code)(count * 25) + 1);
        NativeLibrary.Free(library);
    });

    public static void Regexes(int[] args) => Alternate(args[0], (_, call) =>
    {
        var regex = new Regex("(a|b|ab)*c", RegexOptions.Compiled);
        call(_ => regex.IsMatch("ababababababababababababababababab") ? 1 : 0);
    });

    public static void Churn() => Alternate(2, (colour, _) =>
    {
        static void Briefly(Func<long, long> code) => Work.Sink += code(300_000);
        RunDynamicMethod(colour, Briefly);
        RunEmitted(colour, Briefly);
        RunPlugin(colour, Briefly);
    });
}

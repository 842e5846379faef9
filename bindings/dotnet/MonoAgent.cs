#if !NET
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Sonde
{
    // Mono prefers a library beside the program to one that is loaded. There must be only one agent.
    static unsafe class MonoAgent
    {
        [DllImport("__Internal")] static extern byte** dlopen(string name, int flags);
        [DllImport("__Internal")] static extern void mono_dllmap_insert(nint image, string library, byte* function, byte* target, byte* targetFunction);

#pragma warning disable CA2255 // it must run before the first call is bound, which a static constructor does not
        [ModuleInitializer]
#pragma warning restore CA2255
        internal static void PreferLoaded()
        {
            if (Type.GetType("Mono.Runtime") != null) Map();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Map()
        {
            const int LazyAndNoLoad = 5;
            // The handle is a link_map, whose second word is the path.
            byte** loaded = dlopen("libsonde.so", LazyAndNoLoad);
            if (loaded != null) mono_dllmap_insert(0, Native.Library, null, loaded[1], null);
        }
    }
}

namespace System.Runtime.CompilerServices
{
    [AttributeUsage(AttributeTargets.Method)]
    sealed class ModuleInitializerAttribute : Attribute;
}
#endif

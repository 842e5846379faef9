using System;
using System.Runtime.CompilerServices;

namespace Shipped;

// One hot loop, to publish in every way that .NET can.
static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(int count, string seed)
    {
        long x = seed.Length;
        for (int i = 0; i < count; i++) x = (x * 6364136223846793005) + i;
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Search(byte[] bytes) => Array.IndexOf(bytes, (byte)1) + 1;

    static void Main()
    {
        long sum = 0;
        var bytes = new byte[1 << 20];
        for (int i = 0; i < 4000; i++) sum += Hot(100_000, "seed") + Search(bytes);
        Console.WriteLine(sum == 0 ? "zero" : "done");
    }
}

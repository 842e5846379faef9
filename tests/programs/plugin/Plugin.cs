using System.Collections.Generic;

// Built twice, as Red.dll and Blue.dll.
public static class Plugin
{
    struct Own
    {
        public long Value;
    }

#if RED
    public static long RedCode(long count)
#else
    public static long BlueCode(long count)
#endif
    {
        // The framework's code, instantiated over a type that will be unloaded.
        var items = new List<Own>();
        long x = 1;
        for (long i = 0; i < count; i++)
        {
            x = (x * 6364136223846793005) + i; // plugin line
            if (i % 64 == 0) items.Add(new Own { Value = x });
        }
        return items[^1].Value;
    }
}

using System;
using System.Collections.Concurrent;
using System.Threading;

namespace Sonde;

/// <summary>Takes a label off again when it is disposed.</summary>
public readonly struct LabelScope : IDisposable
{
    // The runtime reports each time that a thread enters or leaves work whose value differs.
    static readonly AsyncLocal<Set?> Current = new(change => Native.sonde_set_labels(change.CurrentValue?.Id ?? 0));
    static readonly Set Empty = new(0);
    static int remembered;

    readonly Set? outer;

    internal LabelScope(string key, string value)
    {
        outer = Current.Value ?? Empty;
        Current.Value = outer.With(key, value);
    }

    /// <summary>Goes back to the labels from before.</summary>
    public void Dispose()
    {
        if (outer != null) Current.Value = outer == Empty ? null : outer;
    }

    sealed class Set(uint id)
    {
        const int MaxRemembered = 65_536;
        ConcurrentDictionary<(string, string), Set>? extended;

        public uint Id => id;

        public Set With(string key, string value)
        {
            if (extended != null && extended.TryGetValue((key, value), out Set? known)) return known;
            Native.Check(Native.sonde_make_labels(id, Native.Utf8(key), Native.Utf8(value), out uint made));
            if (remembered >= MaxRemembered) return new Set(made);
            Interlocked.Increment(ref remembered);
            return (extended ??= new(concurrencyLevel: 1, capacity: 1)).GetOrAdd((key, value), new Set(made));
        }
    }
}

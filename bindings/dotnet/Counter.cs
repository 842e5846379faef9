using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

namespace Sonde;

/// <summary>How a counter's value is stored.</summary>
public enum CounterType
{
    /// <summary>An <see cref="int"/>.</summary>
    Int32,
    /// <summary>A <see cref="uint"/>.</summary>
    UInt32,
    /// <summary>As wide as a pointer, and sampled as a <see cref="long"/>.</summary>
    Word,
    /// <summary>A <see cref="long"/>.</summary>
    Int64,
    /// <summary>A <see cref="ulong"/>.</summary>
    UInt64,
    /// <summary>A <see cref="double"/>.</summary>
    Double,
    /// <summary>A <see cref="string"/>.</summary>
    String,
    /// <summary>A <see cref="TimeSpan"/>.</summary>
    TimeInterval,
}

/// <summary>How a counter's value changes.</summary>
public enum Variance
{
    /// <summary>It rises and falls.</summary>
    Variable,
    /// <summary>It only rises.</summary>
    Monotonic,
    /// <summary>It stays the same.</summary>
    Constant,
}

/// <summary>A counter of the process, the runtime or the program.</summary>
public sealed unsafe class Counter
{
    readonly nuint index;
    readonly Native.Counter* facts;

    Counter(nuint index)
    {
        this.index = index;
        Native.Check(Native.sonde_get_counter(index, out facts));
    }

    /// <summary>Every counter that there is now.</summary>
    public static IReadOnlyList<Counter> GetAll()
    {
        Native.Check(Native.sonde_count_counters(out nuint count));
        var all = new Counter[count];
        for (nuint i = 0; i < count; i++) all[i] = new Counter(i);
        return all;
    }

    /// <summary>Adds a counter of the program's own, for as long as the process lives.</summary>
    /// <exception cref="ArgumentException">The section has a counter by that name already.</exception>
    public static CounterCell Register(string name, string section = "program", string unit = "", Variance variance = Variance.Variable)
    {
        fixed (byte* nameText = Native.Utf8(name), sectionText = Native.Utf8(section), unitText = Native.Utf8(unit))
        {
            var counter = new Native.Counter { Name = nameText, Section = sectionText, Unit = unitText, Type = CounterType.Int64, Variance = variance };
            var cell = (long*)Marshal.AllocHGlobal(sizeof(long));
            *cell = 0;
            Native.Status status = Native.sonde_register_counter(counter, 0, cell);
            if (status != Native.Status.Ok) Marshal.FreeHGlobal((nint)cell);
            Native.Check(status);
            return new CounterCell(cell);
        }
    }

    /// <summary>Its name, which is unique with its section and tags.</summary>
    public string Name => Native.Text(facts->Name);
    /// <summary>Such as "process", "Mono GC", or the name of a Meter or an EventSource.</summary>
    public string Section => Native.Text(facts->Section);
    /// <summary>Such as "bytes" or "count". It may be empty.</summary>
    public string Unit => Native.Text(facts->Unit);
    /// <summary>"key=value,key=value", or empty.</summary>
    public string Tags => Native.Text(facts->Tags);
    /// <summary>What <see cref="Sample"/> returns.</summary>
    public CounterType Type => facts->Type;
    /// <summary>How its value changes.</summary>
    public Variance Variance => facts->Variance;
    /// <summary>The bytes that a value takes.</summary>
    public int Size => (int)facts->Size;

    /// <summary>The current value. It is null for one of .NET's own, unless <see cref="Events.Counters"/> is being recorded.</summary>
    public object? Sample()
    {
        byte* value = stackalloc byte[Size + 1];
        value[Size] = 0;
        Native.Status status = Native.sonde_sample_counter(index, value, facts->Size);
        if (status == Native.Status.NotFound) return null;
        Native.Check(status);
        return Type switch
        {
            CounterType.Int32 => *(int*)value,
            CounterType.UInt32 => *(uint*)value,
            CounterType.UInt64 => *(ulong*)value,
            CounterType.Double => *(double*)value,
            CounterType.String => Native.Text(value),
            CounterType.TimeInterval => Native.Duration(*(ulong*)value),
            _ => (object)*(long*)value,
        };
    }
}

/// <summary>The value of a counter that the program has registered. Any thread may change it.</summary>
public sealed unsafe class CounterCell
{
    readonly long* cell;

    internal CounterCell(long* cell) => this.cell = cell;

    /// <summary>The value.</summary>
    public long Value { get => Volatile.Read(ref *cell); set => Volatile.Write(ref *cell, value); }

    /// <summary>Adds to the value atomically.</summary>
    public void Add(long amount = 1) => Interlocked.Add(ref *cell, amount);
}

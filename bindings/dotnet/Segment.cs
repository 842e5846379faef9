using System;
using System.Threading;

namespace Sonde;

/// <summary>Streamed samples, read where they lie. Disposing it hands it back for writing, and its samples must not be used after that.</summary>
public sealed unsafe class Segment : IDisposable
{
    readonly Native.Segment segment;
    int handedBack;

    internal Segment(Native.Segment segment) => this.segment = segment;

    /// <summary>How many samples it holds.</summary>
    public int Count => (int)segment.SampleCount;
    /// <summary>Samples dropped since the start.</summary>
    public long LostSamples => (long)segment.LostSamples;

    /// <summary>For <c>foreach</c>.</summary>
    public Enumerator GetEnumerator() => handedBack == 0 ? new Enumerator(segment.First, Count) : throw new ObjectDisposedException(nameof(Segment));

    /// <summary>Hands it back.</summary>
    public void Dispose()
    {
        if (Interlocked.Exchange(ref handedBack, 1) == 0) Native.Check(Native.sonde_hand_back_segment(segment.Id));
    }

    /// <summary>Goes through the samples.</summary>
    public ref struct Enumerator
    {
        Native.Sample* next;
        int left;

        internal Enumerator(Native.Sample* first, int count)
        {
            next = first;
            left = count;
        }

        /// <summary>The sample that has been reached.</summary>
        public Sample Current { get; private set; }

        /// <summary>False past the last.</summary>
        public bool MoveNext()
        {
            if (left-- <= 0) return false;
            Current = new Sample(next);
            next = (Native.Sample*)((byte*)next + next->Size);
            return true;
        }
    }
}

/// <summary>A sample inside a <see cref="Segment"/>.</summary>
public readonly unsafe ref struct Sample
{
    readonly Native.Sample* sample;

    internal Sample(Native.Sample* sample) => this.sample = sample;

    /// <summary>What it is a sample of.</summary>
    public Events Event => (Events)sample->Event;
    /// <summary>When it was taken.</summary>
    public DateTimeOffset Time => Native.Moment(sample->Time);
    /// <summary>Microseconds, bytes or a count, by event.</summary>
    public long Weight => (long)sample->Weight;
    /// <summary>The thread that it was taken on.</summary>
    public SampledThread Thread => new(sample->Thread);
    /// <summary>How deep its stack is.</summary>
    public int FrameCount => (int)sample->FrameCount;
#if NET
    /// <summary>Its stack, leaf first.</summary>
    public ReadOnlySpan<Frame> Frames => new(sample->Frames, FrameCount);
#endif

    /// <summary>A frame of its stack, counting from the leaf.</summary>
    public Frame GetFrame(int index) => (uint)index < FrameCount ? sample->Frames[index] : throw new ArgumentOutOfRangeException(nameof(index));

    /// <summary>The value of one of its labels, or null.</summary>
    public string? GetLabel(string key)
    {
        uint labels = sample->Labels;
        return labels == 0 ? null : Native.TryText((text, size) => Native.sonde_get_label(labels, Native.Utf8(key), text, size));
    }
}

/// <summary>What kind of code a <see cref="Frame"/> is.</summary>
public enum FrameKind
{
    /// <summary>A compiled managed method.</summary>
    Managed,
    /// <summary>A managed method that is inlined into its caller.</summary>
    Inlined,
    /// <summary>A managed method in an interpreter.</summary>
    Interpreted,
    /// <summary>A native function.</summary>
    Native,
    /// <summary>An object's type, a stub, or a mark such as <c>[truncated]</c>.</summary>
    Other,
}

/// <summary>A frame of a streamed sample. It can be kept and looked up until the next start, also after its code has unloaded.</summary>
public readonly unsafe struct Frame
{
#pragma warning disable CS0649 // the library writes these
    readonly FrameKind kind;
    readonly uint code;
#pragma warning restore CS0649

    /// <summary>What kind of code it is.</summary>
    public FrameKind Kind => kind;
    /// <summary>The same for the same function and line, so that look-ups can be cached by it.</summary>
    public uint Code => code;
    /// <summary>Such as <c>Shop.Cart.Add(int)</c>.</summary>
    public string Function => Part(0).Text;
    /// <summary>Such as <c>Shop.Cart</c>.</summary>
    public string Type => Part(1).Text;
    /// <summary>The assembly or the native library.</summary>
    public string Assembly => Part(2).Text;
    /// <summary>The source file, or nothing.</summary>
    public string File => Part(3).Text;
    /// <summary>The source line, or 0.</summary>
    public int Line => Part(3).Line;

    (string Text, int Line) Part(int part)
    {
        (Frame frame, uint line) = (this, 0);
        return (Native.Text((text, size) => Native.sonde_get_frame(frame, part, out line, text, size)), (int)line);
    }
}

/// <summary>The thread of a streamed sample. It can be kept and looked up until the next start, also after the thread has ended.</summary>
public readonly unsafe struct SampledThread
{
    internal SampledThread(uint id) => Id = id;

    /// <summary>Never used for another thread until the next start.</summary>
    public uint Id { get; }
    /// <summary>Its full name.</summary>
    public string Name => Facts().Name;
    /// <summary>The operating system's id.</summary>
    public int OsId => (int)Facts().Thread.OsId;
    /// <summary>The runtime's own id, or 0 for a native thread.</summary>
    public ulong RuntimeId => Facts().Thread.RuntimeId;

    /// <summary>Its AppDomain's name and process id, or null for a native thread.</summary>
    public (string Name, int ProcessId)? Domain
    {
        get
        {
            (uint domain, uint process) = (Facts().Thread.Domain, 0);
            return domain == 0 ? null : (Native.Text((text, size) => Native.sonde_get_domain(domain, out process, text, size)), (int)process);
        }
    }

    (string Name, Native.Thread Thread) Facts()
    {
        (uint id, Native.Thread thread) = (Id, default);
        return (Native.Text((text, size) => Native.sonde_get_thread(id, out thread, text, size)), thread);
    }
}

using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;

namespace Sonde;

// sonde.h, as it is.
internal static unsafe class Native
{
    const string Library = "libsonde.so";

    public enum Status { Ok, AlreadyStarted, NotStarted, BadInterval, SegmentNotHeld, ShutDown, BadArgument, BufferTooSmall, NotFound, NotStreaming, Unsupported, File }

#pragma warning disable CS0649 // the library writes these
    public struct Options { public uint Size, Events; public int Interval; public uint Segments; }
    public struct Node { public uint Parent, Line; public byte* Name, Module, File; public ulong HitCount, SelfWeight, TotalWeight; }
    public struct Sample { public uint Size, Event; public ulong Time, Weight; public uint Thread, Labels; public ulong FrameCount; public Frame* Frames; }
    public struct Segment { public ulong Id; public Sample* First; public nuint SampleCount; public ulong LostSamples; }
    public struct Thread { public ulong RuntimeId; public uint OsId, Domain; }

    public struct Counter { public byte* Name, Section, Unit, Tags; public CounterType Type; public Variance Variance; public nuint Size; }

    public struct Tree
    {
        public ulong StartTime, StopTime;
        public fixed ulong StateWeights[6];
        public ulong LostSamples;
        public nuint NodeCount;
        public Node* Nodes;
        public nuint SampleCount;
        public uint* Samples;
        public ulong* TimeDeltas;
        public uint* ThreadIds;
        public ulong* Weights;
    }
#pragma warning restore CS0649

#if NET
    // Under `sonde record` the agent is loaded already, from elsewhere. There must be only one, so it comes first.
    static Native() => NativeLibrary.SetDllImportResolver(typeof(Native).Assembly, (name, assembly, places) =>
    {
        NativeLibrary.TryLoad("libsonde-profile.so", assembly, places, out _);
        return NativeLibrary.TryLoad(name, out nint loaded) ? loaded : 0;
    });
#endif

    [DllImport(Library)] static extern byte* sonde_last_error();
    [DllImport(Library)] public static extern Status sonde_start(in Options options);
    [DllImport(Library)] public static extern Status sonde_pause();
    [DllImport(Library)] public static extern Status sonde_resume();
    [DllImport(Library)] public static extern Status sonde_snapshot(out ProfileHandle profile);
    [DllImport(Library)] public static extern Status sonde_stop(out ProfileHandle profile);
    [DllImport(Library)] public static extern Status sonde_profile_tree(ProfileHandle profile, Events @event, out Tree* tree);
    [DllImport(Library)] public static extern Status sonde_profile_save(ProfileHandle profile, byte[] path, byte[]? format, Events @event);
    [DllImport(Library)] static extern void sonde_profile_free(nint profile);
    [DllImport(Library)] public static extern Status sonde_complete_segment();
    [DllImport(Library)] public static extern Status sonde_take_segment(out Segment segment);
    [DllImport(Library)] public static extern Status sonde_hand_back_segment(ulong id);
    [DllImport(Library)] public static extern Status sonde_get_thread(uint id, out Thread thread, byte* name, nuint* size);
    [DllImport(Library)] public static extern Status sonde_get_domain(uint id, out uint processId, byte* name, nuint* size);
    [DllImport(Library)] public static extern Status sonde_get_frame(Frame frame, int part, out uint line, byte* text, nuint* size);
    [DllImport(Library)] public static extern Status sonde_get_label(uint labels, byte[] key, byte* value, nuint* size);
    [DllImport(Library)] public static extern Status sonde_make_labels(uint @base, byte[] key, byte[] value, out uint labels);
    [DllImport(Library)] public static extern Status sonde_mark(byte[] name, ulong duration);
    [DllImport(Library)] public static extern Status sonde_count_counters(out nuint count);
    [DllImport(Library)] public static extern Status sonde_get_counter(nuint index, out Counter* counter);
    [DllImport(Library)] public static extern Status sonde_sample_counter(nuint index, byte* value, nuint size);
    [DllImport(Library)] public static extern Status sonde_register_counter(in Counter counter, nint read, long* data);
    [DllImport(Library)] public static extern uint sonde_set_labels(uint labels);
    [DllImport(Library)] public static extern void sonde_set_span(ulong traceHigh, ulong traceLow, ulong span);

    public sealed class ProfileHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
    {
        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            sonde_profile_free(handle);
            return true;
        }
    }

    public static void Check(Status status)
    {
        if (status == Status.Ok) return;
        string message = "Sonde: " + Text(sonde_last_error());
        throw status switch
        {
            Status.ShutDown => new ProfilerShutDownException(message),
            Status.BadInterval => new ArgumentOutOfRangeException(nameof(ProfilerOptions.Interval), message),
            Status.BadArgument or Status.NotFound => new ArgumentException(message),
            Status.Unsupported => new NotSupportedException(message),
            Status.File => new IOException(message),
            _ => new InvalidOperationException(message),
        };
    }

    public static byte[] Utf8(string text) => Encoding.UTF8.GetBytes((text ?? throw new ArgumentNullException(nameof(text))) + "\0");

    public static string Text(byte* text)
    {
        int length = 0;
        while (text[length] != 0) length++;
        return Encoding.UTF8.GetString(text, length);
    }

    public delegate Status GetText(byte* buffer, nuint* size);

    // Null when there is no such thing.
    public static string? TryText(GetText get)
    {
        for (nuint size = 256; ;)
        {
            fixed (byte* buffer = new byte[size])
            {
                Status status = get(buffer, &size);
                if (status == Status.BufferTooSmall) continue;
                if (status == Status.NotFound) return null;
                Check(status);
                return Text(buffer);
            }
        }
    }

    public static string Text(GetText get) => TryText(get) ?? throw new ArgumentException("Sonde: " + Text(sonde_last_error()));

    public static TimeSpan Duration(ulong microseconds) => TimeSpan.FromTicks((long)microseconds * 10);
    public static DateTimeOffset Moment(ulong microseconds) => DateTimeOffset.FromUnixTimeSeconds(0) + Duration(microseconds);
}

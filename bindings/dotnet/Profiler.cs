using System;
using System.Diagnostics;

namespace Sonde;

/// <summary>What to record.</summary>
[Flags]
public enum Events
{
    /// <summary>Where one event is chosen, the first that was recorded.</summary>
    None = 0,
    /// <summary>CPU time, in microseconds.</summary>
    Cpu = 1,
    /// <summary>Every thread's time, running or blocked, in microseconds.</summary>
    Wall = 2,
    /// <summary>Bytes allocated.</summary>
    Alloc = 4,
    /// <summary>Bytes that are still alive.</summary>
    Heap = 8,
    /// <summary>Bytes that survived a collection.</summary>
    Survivors = 16,
    /// <summary>Time lost to locks and blocking waits, in microseconds.</summary>
    Lock = 32,
    /// <summary>Exceptions thrown.</summary>
    Exception = 64,
    /// <summary>The value of every <see cref="Counter"/>, once a second. It has no tree.</summary>
    Counters = 1 << 16,
}

/// <summary>How to profile. Under <c>sonde record --paused</c>, the command's events and rate hold instead.</summary>
public sealed class ProfilerOptions
{
    /// <summary>What to record. The default is CPU time.</summary>
    public Events Events { get; set; } = Events.Cpu;

    /// <summary>A thread's CPU time between samples, from 50 µs to 1 s. The default is 4 ms.</summary>
    public TimeSpan Interval { get; set; } = TimeSpan.FromMilliseconds(4);

    /// <summary>0 keeps the samples for a <see cref="Profile"/>. From 2 to 1,024 streams them through that many <see cref="Segment"/>s.</summary>
    public int Segments { get; set; }
}

/// <summary>Thrown by a call that comes after the runtime has begun to shut down.</summary>
/// <param name="message">The cause.</param>
public sealed class ProfilerShutDownException(string message) : InvalidOperationException(message);

/// <summary>Profiles this process. Every member may be used from any thread.</summary>
public static class Profiler
{
    /// <summary>Starts sampling every thread.</summary>
    /// <exception cref="InvalidOperationException">It has been started already.</exception>
    /// <exception cref="ArgumentOutOfRangeException">The interval is out of range.</exception>
    /// <exception cref="NotSupportedException">The runtime lacks an event, or has diagnostics switched off.</exception>
    /// <exception cref="ProfilerShutDownException">The runtime has shut down.</exception>
    public static void Start(ProfilerOptions? options = null)
    {
        options ??= new ProfilerOptions();
        int interval = (int)Math.Max(Math.Min(options.Interval.Ticks / 10, int.MaxValue), int.MinValue);
        Native.Check(Native.sonde_start(new Native.Options { Size = 16, Events = (uint)options.Events, Interval = interval, Segments = (uint)options.Segments }));
    }

    /// <summary>Stops, and gives all that was sampled since <see cref="Start"/>.</summary>
    /// <exception cref="InvalidOperationException">It has not been started.</exception>
    public static Profile Stop()
    {
        Native.Check(Native.sonde_stop(out Native.ProfileHandle profile));
        return new Profile(profile);
    }

    /// <summary>Gives all that has been sampled so far, and goes on.</summary>
    public static Profile Snapshot()
    {
        Native.Check(Native.sonde_snapshot(out Native.ProfileHandle profile));
        return new Profile(profile);
    }

    /// <summary>Leaves out what happens until <see cref="Resume"/>.</summary>
    public static void Pause() => Native.Check(Native.sonde_pause());

    /// <summary>Ends a <see cref="Pause"/>.</summary>
    public static void Resume() => Native.Check(Native.sonde_resume());

    /// <summary>Starts now, and when the result is disposed stops and saves as <see cref="Profile.Save"/> does.</summary>
    public static IDisposable Record(string path, ProfilerOptions? options = null)
    {
        Start(options);
        return new Scope(() =>
        {
            using Profile profile = Stop();
            profile.Save(path);
        });
    }

    /// <summary>Labels this work until the result is disposed. The label follows it across <c>await</c> and into the tasks that it starts.</summary>
    /// <param name="key">At most 256 bytes of UTF-8.</param>
    /// <param name="value">Likewise. Past 65,536 different sets of labels, new values are merged.</param>
    public static LabelScope Label(string key, string value) => new(key, value);

#if NET
    /// <summary>Whether samples are also labelled with <c>trace_id</c> and <c>span_id</c>, for each <see cref="Activity"/> that starts from now on.</summary>
    public static bool LabelActivities { get => ActivityLabels.Enabled; set => ActivityLabels.Enabled = value; }
#endif

    /// <summary>Puts a marker on the timeline, from now until the result is disposed.</summary>
    public static IDisposable Mark(string name)
    {
        byte[] text = Native.Utf8(name);
        var clock = Stopwatch.StartNew();
        return new Scope(() => Native.Check(Native.sonde_mark(text, (ulong)clock.Elapsed.Ticks / 10)));
    }

    /// <summary>Completes the segment that is being written, with every sample so far.</summary>
    public static void CompleteSegment() => Native.Check(Native.sonde_complete_segment());

    /// <summary>The oldest completed segment, or null. While every segment is held or waiting, samples are dropped and counted.</summary>
    public static Segment? TakeSegment()
    {
        Native.Check(Native.sonde_take_segment(out Native.Segment segment));
        return segment.Id == 0 ? null : new Segment(segment);
    }

    sealed class Scope(Action end) : IDisposable
    {
        Action? end = end;

        public void Dispose() => System.Threading.Interlocked.Exchange(ref end, null)?.Invoke();
    }
}

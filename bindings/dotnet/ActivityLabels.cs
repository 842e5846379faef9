#if NET
using System;
using System.Buffers.Binary;
using System.Diagnostics;
using System.Threading;

namespace Sonde;

// Activity says when it is set, but not when its work moves to another thread, so it is mirrored here.
internal static class ActivityLabels
{
    sealed record Ids(ulong TraceHigh, ulong TraceLow, ulong Span);

    static readonly object Gate = new();
    static readonly AsyncLocal<Ids?> Current = new(change =>
        Native.sonde_set_span(change.CurrentValue?.TraceHigh ?? 0, change.CurrentValue?.TraceLow ?? 0, enabled ? change.CurrentValue?.Span ?? 0 : 0));
    static bool enabled;
    static bool listening;

    public static bool Enabled
    {
        get => enabled;
        set
        {
            lock (Gate)
            {
                // It listens for good, so that an activity which is under way when this goes off still takes its label away.
                if (value && !listening) Activity.CurrentChanged += (_, change) => Current.Value = enabled ? IdsOf(change.Current) : null;
                listening |= value;
                enabled = value;
            }
        }
    }

    static Ids? IdsOf(Activity? activity)
    {
        if (activity?.IdFormat != ActivityIdFormat.W3C) return null;
        Span<byte> ids = stackalloc byte[24];
        activity.TraceId.CopyTo(ids[..16]);
        activity.SpanId.CopyTo(ids[16..]);
        return new Ids(BinaryPrimitives.ReadUInt64BigEndian(ids), BinaryPrimitives.ReadUInt64BigEndian(ids[8..]), BinaryPrimitives.ReadUInt64BigEndian(ids[16..]));
    }
}
#endif

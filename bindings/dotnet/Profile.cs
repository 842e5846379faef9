using System;
using System.Collections.Generic;

namespace Sonde;

/// <summary>What was sampled between a start and a stop.</summary>
public sealed class Profile : IDisposable
{
    readonly Native.ProfileHandle handle;

    internal Profile(Native.ProfileHandle handle) => this.handle = handle;

    /// <summary>Writes a recording that <c>sonde report</c> and <c>sonde view</c> read, or any format of <c>sonde export</c>.</summary>
    /// <param name="path">Such as <c>app.sonde</c>, <c>app.html</c> or <c>app.pprof</c>.</param>
    /// <param name="format">By default it follows from the extension.</param>
    /// <param name="event">For a format that holds just one.</param>
    /// <exception cref="System.IO.IOException">The file cannot be written.</exception>
    public void Save(string path, string? format = null, Events @event = Events.None) =>
        Native.Check(Native.sonde_profile_save(handle, Native.Utf8(path), format == null ? null : Native.Utf8(format), @event));

    /// <summary>One event's call tree and samples. They stay valid after the profile is disposed.</summary>
    public unsafe CallTree GetTree(Events @event = Events.None)
    {
        Native.Check(Native.sonde_profile_tree(handle, @event, out Native.Tree* native));
        var tree = new CallTree(native);
        GC.KeepAlive(handle);
        return tree;
    }

    /// <summary>Frees the samples now, rather than at a later collection.</summary>
    public void Dispose() => handle.Dispose();
}

/// <summary>What a sample caught a thread doing.</summary>
public enum State
{
    /// <summary>Collecting garbage.</summary>
    GC,
    /// <summary>Compiling.</summary>
    Jit,
    /// <summary>Running managed code in an interpreter.</summary>
    Interpreted,
    /// <summary>Running compiled managed code.</summary>
    Compiled,
    /// <summary>Running a native library.</summary>
    Native,
    /// <summary>Anything else, such as the runtime's own work, or waiting.</summary>
    Other,
}

/// <summary>One event of a <see cref="Profile"/>. Weights are microseconds, bytes or a count, by event.</summary>
public sealed class CallTree
{
    readonly long[] stateWeights = new long[(int)State.Other + 1];

    internal unsafe CallTree(Native.Tree* tree)
    {
        (StartTime, StopTime, LostSamples) = (Native.Moment(tree->StartTime), Native.Moment(tree->StopTime), (long)tree->LostSamples);
        for (int state = 0; state < stateWeights.Length; state++) stateWeights[state] = (long)tree->StateWeights[state];
        var nodes = new CallNode[tree->NodeCount];
        for (int i = 0; i < nodes.Length; i++) nodes[i] = new CallNode(tree->Nodes[i], i == 0 ? null : nodes[tree->Nodes[i].Parent]);
        var samples = new TreeSample[tree->SampleCount];
        for (int i = 0; i < samples.Length; i++)
        {
            samples[i] = new TreeSample(nodes[tree->Samples[i]], Native.Duration(tree->TimeDeltas[i]), (int)tree->ThreadIds[i], (long)tree->Weights[i]);
        }
        (Nodes, Samples) = (nodes, samples);
    }

    /// <summary>When sampling started.</summary>
    public DateTimeOffset StartTime { get; }
    /// <summary>When it stopped, or the snapshot was taken.</summary>
    public DateTimeOffset StopTime { get; }
    /// <summary>Samples of any event that had to be dropped.</summary>
    public long LostSamples { get; }
    /// <summary>The node above every thread's first frame.</summary>
    public CallNode Root => Nodes[0];
    /// <summary>Every node, each before its children.</summary>
    public IReadOnlyList<CallNode> Nodes { get; }
    /// <summary>In order of time.</summary>
    public IReadOnlyList<TreeSample> Samples { get; }

    /// <summary>The weight of the samples in that state.</summary>
    public long WeightIn(State state) => stateWeights[(int)state];
}

/// <summary>A method, as reached by one path.</summary>
public sealed class CallNode
{
    readonly List<CallNode> children = [];

    internal unsafe CallNode(Native.Node node, CallNode? parent)
    {
        (Name, Module, File, Line) = (Native.Text(node.Name), Native.Text(node.Module), Native.Text(node.File), (int)node.Line);
        (HitCount, SelfWeight, TotalWeight, Parent) = ((long)node.HitCount, (long)node.SelfWeight, (long)node.TotalWeight, parent);
        parent?.children.Add(this);
    }

    /// <summary>Such as <c>Shop.Cart.Add(int)</c>.</summary>
    public string Name { get; }
    /// <summary>The assembly or the native library.</summary>
    public string Module { get; }
    /// <summary>The source file, or nothing.</summary>
    public string File { get; }
    /// <summary>The line of one of the method's samples, or 0.</summary>
    public int Line { get; }
    /// <summary>The samples that end here.</summary>
    public long HitCount { get; }
    /// <summary>Their weight.</summary>
    public long SelfWeight { get; }
    /// <summary>With that of all beneath.</summary>
    public long TotalWeight { get; }
    /// <summary>The caller; null for the root.</summary>
    public CallNode? Parent { get; }
    /// <summary>The callees.</summary>
    public IReadOnlyList<CallNode> Children => children;
}

/// <summary>One sample of a <see cref="CallTree"/>.</summary>
public readonly struct TreeSample
{
    internal TreeSample(CallNode node, TimeSpan timeDelta, int threadId, long weight) => (Node, TimeDelta, ThreadId, Weight) = (node, timeDelta, threadId, weight);

    /// <summary>The end of its stack.</summary>
    public CallNode Node { get; }
    /// <summary>Since the sample before, or since the start.</summary>
    public TimeSpan TimeDelta { get; }
    /// <summary>The operating system's id.</summary>
    public int ThreadId { get; }
    /// <summary>What it stands for.</summary>
    public long Weight { get; }
}

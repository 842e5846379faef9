using System;
using System.Collections.Generic;
using System.Linq;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.EventPipe;

// Reads a .nettrace with dotnet-trace's own library: how many stacks it holds, and how often a thread was sampled.
var times = new Dictionary<int, List<double>>();
using (var source = new EventPipeEventSource(args[0]))
{
    new SampleProfilerTraceEventParser(source).ThreadSample += sample =>
    {
        times.TryAdd(sample.ThreadID, []);
        times[sample.ThreadID].Add(sample.TimeStampRelativeMSec);
    };
    source.Process();
}
List<double> most = times.Values.MaxBy(list => list.Count)!;
Console.WriteLine($"samples {times.Values.Sum(list => list.Count)} rate {(int)(1000 * most.Count / (most.Max() - most.Min()))}");

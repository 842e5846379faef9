using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Threading;
using Sonde;

namespace Scenarios;

static class Counting
{
    // Counters of each kind with known values, for that many milliseconds.
    [ReadyLater]
    public static void Known(int[] args)
    {
        using var meter = new Meter("Shop");
        using var source = new EventSource("Shop-Events");
        using var depth = new PollingCounter("queue-depth", source, () => 17.5) { DisplayUnits = "items" };
        using var sales = new IncrementingEventCounter("sales", source);
        meter.CreateObservableGauge("shop.temperature", () => 21.25, "Cel");
        meter.CreateObservableCounter("shop.stored", () => 123_456, "By");
        Counter<int> orders = meter.CreateCounter<int>("shop.orders");
        Histogram<double> latency = meter.CreateHistogram<double>("shop.latency", "ms");
        for (int i = GC.CollectionCount(2); i < 3; i++) GC.Collect();
        Program.Ready();
        for (int elapsed = 0; elapsed < args[0]; elapsed += 50)
        {
            latency.Record(16);
            orders.Add(1, new KeyValuePair<string, object?>("region", "=\"north\""));
            if (elapsed == args[0] / 2) sales.Increment(7);
            Thread.Sleep(50);
        }
    }

    // The first reading of an instrument creates an EventSource, and meanwhile the program ends, or with an argument
    // waits for its input to end and then creates one too.
    [ReadyLater]
    public static void SlowFirstReading(int[] args)
    {
        var reading = new ManualResetEventSlim();
        var source = new Lazy<EventSource>(() =>
        {
            Console.WriteLine("reading");
            reading.Set();
            Thread.Sleep(500);
            return new EventSource("Slow-Events");
        });
        kept = new Meter("Slow").CreateObservableGauge("slow.sources", () => source.Value.Name.Length);
        Program.Ready();
        reading.Wait();
        if (args.Length == 0) return;
        Console.In.ReadToEnd();
        using var late = new EventSource("Late-Events");
    }

    static object? kept;

    public static void FromCode(int[] args)
    {
        CounterCell cell = Counter.Register("orders", unit: "count", variance: Variance.Monotonic);
        cell.Add(42);
        Profiler.Start(new ProfilerOptions { Events = Events.Cpu | Events.Counters });
        Counter? Find(string name) => Counter.GetAll().FirstOrDefault(counter => counter.Name == name);
        Work.Require(SpinWait.SpinUntil(() => Find("dotnet.assembly.count") != null, 20_000));
        Console.WriteLine($"assemblies {Find("dotnet.assembly.count")!.Sample()}, orders {Find("orders")!.Sample()}, {Find("user CPU")!.Sample()!.GetType()}");
        Profiler.Stop().Save(Environment.GetEnvironmentVariable("TMPDIR") + "/api.sonde");
        Work.Require(Find("dotnet.assembly.count")!.Sample() == null);
    }
}

using System;
using System.IO;
using System.Runtime.InteropServices;

namespace Sonde;

/// <summary>`dotnet tool` can start only an assembly. This one turns its process into the real command.</summary>
internal static class Launcher
{
    private const int SigPipe = 13;

    [DllImport("libc", SetLastError = true)]
    private static extern int execv(string path, string?[] arguments);

    [DllImport("libc")]
    private static extern nint signal(int number, nint handler);

    private static int Main(string[] arguments)
    {
        string root = Path.Combine(AppContext.BaseDirectory, "native");
        string command = Path.Combine(root, "bin", "sonde");
        try
        {
            RestoreWhatPackagesLose(root, command);
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            Console.Error.WriteLine($"sonde: {error.Message} Run it once as the user who installed it.");
            return 1;
        }
        // The runtime would remove these at its exit, which never comes. It also ignores SIGPIPE.
        foreach (string prefix in new[] { "dotnet-diagnostic", "clr-debug-pipe" })
        {
            foreach (string left in Directory.EnumerateFiles(Path.GetTempPath(), $"{prefix}-{Environment.ProcessId}-*"))
                File.Delete(left);
        }
        signal(SigPipe, 0);
        execv(command, [command, .. arguments, null]);
        Console.Error.WriteLine($"sonde: cannot run {command}: {Marshal.GetLastPInvokeErrorMessage()}. It needs Linux on x86-64, with glibc.");
        return 1;
    }

    private static void RestoreWhatPackagesLose(string root, string command)
    {
        if (!OperatingSystem.IsLinux() || File.Exists(Path.Combine(root, "lib/sonde/node/libsonde.so")))
            return;
        File.SetUnixFileMode(command, File.GetUnixFileMode(command) | UnixFileMode.UserExecute | UnixFileMode.GroupExecute | UnixFileMode.OtherExecute);
        File.Delete(Path.Combine(root, "lib/sonde/libmono-profiler-sonde.so"));
        File.CreateSymbolicLink(Path.Combine(root, "lib/sonde/libmono-profiler-sonde.so"), "../libsonde.so");
        File.CreateSymbolicLink(Path.Combine(root, "lib/sonde/node/libsonde.so"), "../../libsonde.so");
    }
}

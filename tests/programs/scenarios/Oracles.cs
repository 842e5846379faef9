using System;
using System.IO;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

namespace Scenarios;

static class Oracles
{
    // Prints every sequence point of the assembly named on standard input, as System.Reflection.Metadata reads it.
    public static void SequencePoints(int[] args)
    {
        string path = Console.In.ReadLine()!;
        using var assembly = new PEReader(File.OpenRead(path));
        if (!assembly.TryOpenAssociatedPortablePdb(path, name => File.Exists(name) ? File.OpenRead(name) : null, out MetadataReaderProvider? provider, out _)) return;
        MetadataReader pdb = provider!.GetMetadataReader();
        using var output = new StreamWriter(Console.OpenStandardOutput());
        foreach (MethodDebugInformationHandle method in pdb.MethodDebugInformation)
        {
            foreach (SequencePoint point in pdb.GetMethodDebugInformation(method).GetSequencePoints())
            {
                string document = pdb.GetString(pdb.GetDocument(point.Document).Name);
                output.WriteLine($"{MetadataTokens.GetRowNumber(method)} {point.Offset} {(point.IsHidden ? 0 : point.StartLine)} {document}");
            }
        }
    }
}

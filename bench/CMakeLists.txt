set(programs ${PROJECT_BINARY_DIR}/programs)
newest(core_references ${sdk_root}/packs/Microsoft.NETCore.App.Ref/*/ref/*)
newest(web_framework ${sdk_root}/shared/Microsoft.AspNetCore.App/*)
file(GLOB core_assemblies ${core_references}/*.dll)
file(GLOB web_assemblies ${web_framework}/Microsoft.*.dll)

add_assembly(${programs}/Workloads.dll SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/programs/Workloads.cs
             REFERENCES ${core_assemblies} ${web_assemblies} ${programs}/Sonde.dll OPTIONS -debug:portable -nowarn:CS1701)
write_runtime_config(${programs}/Workloads Microsoft.AspNetCore.App)
set(bench_assemblies ${programs}/Workloads.dll)

# Only `./dev bench` insists on dotnet-trace, which comes from NuGet.
file(GLOB_RECURSE trace_reader CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/tools/peers/.store/dotnet-trace/Microsoft.Diagnostics.Tracing.TraceEvent.dll)
if(trace_reader)
  list(GET trace_reader 0 trace_reader)
  cmake_path(GET trace_reader PARENT_PATH trace_folder)
  add_assembly(${trace_folder}/CountSamples.dll SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/programs/CountSamples.cs
               REFERENCES ${core_assemblies} ${trace_reader})
  write_runtime_config(${trace_folder}/CountSamples Microsoft.NETCore.App)
  list(APPEND bench_assemblies ${trace_folder}/CountSamples.dll)
endif()
add_custom_target(bench_programs DEPENDS ${bench_assemblies})
add_dependencies(bench_programs api_copies)

sources_in(bench_sources bench)
add_executable(sonde_bench ${bench_sources})
target_compile_definitions(sonde_bench PRIVATE SONDE_COMPILER="${sdk_compiler}" SONDE_REFERENCES="${core_references}"
                           SONDE_TRACE_FOLDER="${trace_folder}")
target_link_libraries(sonde_bench PRIVATE harness sonde_agent)
add_dependencies(sonde_bench sonde programs bench_programs)
build_by_folder(sonde_bench)

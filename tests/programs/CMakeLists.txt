# The programs that tests and benchmarks profile. C# goes straight through the SDK's compiler, against .NET 8's
# own assemblies, so one build runs on every runtime and needs no package.
set(programs ${PROJECT_BINARY_DIR}/programs)
file(REAL_PATH ${PROJECT_BINARY_DIR}/tools/net8/dotnet net8)
cmake_path(GET net8 PARENT_PATH net8)
file(GLOB net8_assemblies ${net8}/shared/Microsoft.NETCore.App/8.*/System*.dll
     ${net8}/shared/Microsoft.NETCore.App/8.*/Microsoft.Win32*.dll)

file(GLOB scenario_sources CONFIGURE_DEPENDS scenarios/*.cs)
add_assembly(${programs}/Scenarios.dll SOURCES ${scenario_sources} REFERENCES ${net8_assemblies} ${programs}/Sonde.dll
             OPTIONS -debug:portable)
# The API needs these three files beside the program, and nothing else.
set(api_files Sonde.dll libsonde.so libsonde-profile.so)
list(TRANSFORM api_files PREPEND ${programs}/ OUTPUT_VARIABLE api_copies)
list(TRANSFORM api_files PREPEND ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/)
add_custom_command(OUTPUT ${api_copies} DEPENDS ${api_files} sonde_dotnet sonde_agent sonde_profile
                   COMMAND ${CMAKE_COMMAND} -E copy ${api_files} ${programs})
add_custom_target(api_copies DEPENDS ${api_copies})

# Mono needs the other build of Sonde.dll.
set(mono_programs ${programs}/mono)
set(mono_framework ${PROJECT_BINARY_DIR}/tools/mono6.12/lib/mono/4.5)
set(mono_sources mono/OnMono.cs scenarios/Program.cs scenarios/Work.cs)
list(TRANSFORM mono_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(MAKE_DIRECTORY ${mono_programs})
add_custom_command(OUTPUT ${mono_programs}/Sonde.dll DEPENDS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/netstandard2.0/Sonde.dll ${api_files}
                   sonde_dotnet sonde_agent sonde_profile
                   COMMAND ${CMAKE_COMMAND} -E copy ${api_files} ${mono_programs}
                   COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/netstandard2.0/Sonde.dll
                           ${mono_framework}/Facades/netstandard.dll ${mono_programs})
add_assembly(${mono_programs}/OnMono.exe SOURCES ${mono_sources} OPTIONS -define:MONO -debug:portable
             REFERENCES ${mono_framework}/mscorlib.dll ${mono_framework}/System.dll ${mono_framework}/System.Core.dll
                        ${mono_framework}/Facades/netstandard.dll ${mono_programs}/Sonde.dll)

add_executable(from_c api/from_c.c)
set_target_properties(from_c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs} C_STANDARD 99)
target_compile_definitions(from_c PRIVATE _GNU_SOURCE)
target_link_libraries(from_c PRIVATE sonde_agent)
foreach(colour Red Blue Other)
  string(TOUPPER ${colour} symbol)
  string(REPLACE Other portable debug ${colour})
  string(REGEX REPLACE "Red|Blue" embedded debug ${debug})
  add_assembly(${programs}/${colour}.dll SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/plugin/Plugin.cs REFERENCES ${net8_assemblies}
               OPTIONS -target:library -define:${symbol} -debug:${debug})
endforeach()
write_runtime_config(${programs}/Scenarios Microsoft.NETCore.App)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${programs})
foreach(colour Red Blue)
  add_library(${colour} MODULE native/colour.cpp)
  target_compile_definitions(${colour} PRIVATE COLOUR_CODE=${colour}Code)
endforeach()
foreach(library addon hazards other_profiler sandwich)
  add_library(${library} MODULE native/${library}.cpp)
endforeach()
# Stripped, with its symbols and lines in a separate file, as a distribution ships a library.
target_compile_options(sandwich PRIVATE -g -fomit-frame-pointer)
add_custom_command(TARGET sandwich POST_BUILD WORKING_DIRECTORY ${programs}
                   COMMAND ${CMAKE_OBJCOPY} --only-keep-debug libsandwich.so libsandwich.so.debug
                   COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=libsandwich.so.debug libsandwich.so)

add_custom_target(programs DEPENDS ${programs}/Scenarios.dll ${mono_programs}/OnMono.exe
                  ${programs}/Red.dll ${programs}/Blue.dll ${programs}/Other.dll)
add_dependencies(programs api_copies from_c Red Blue addon hazards other_profiler sandwich)

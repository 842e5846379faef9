# C# without MSBuild: the SDK's compiler, called directly.
file(REAL_PATH ${PROJECT_BINARY_DIR}/tools/sdk/dotnet sdk_dotnet)
cmake_path(GET sdk_dotnet PARENT_PATH sdk_root)

function(newest result pattern)
  file(GLOB matches ${pattern})
  list(SORT matches COMPARE NATURAL)
  list(POP_BACK matches match)
  set(${result} ${match} PARENT_SCOPE)
endfunction()

newest(sdk_compiler ${sdk_root}/sdk/*/Roslyn/bincore/csc.dll)

function(add_assembly output)
  cmake_parse_arguments(PARSE_ARGV 1 assembly "" "" "SOURCES;REFERENCES;OPTIONS")
  set(inputs ${assembly_SOURCES} ${assembly_REFERENCES})
  list(TRANSFORM assembly_REFERENCES PREPEND -reference:)
  add_custom_command(OUTPUT ${output} DEPENDS ${inputs} VERBATIM
                     COMMAND ${sdk_dotnet} ${sdk_compiler} -nologo -optimize -unsafe -langversion:12 -nullable:enable -warnaserror
                             -out:${output} ${assembly_OPTIONS} ${assembly_REFERENCES} ${assembly_SOURCES})
endfunction()

# The program then runs on the newest runtime of whichever `dotnet` starts it.
function(write_runtime_config program framework)
  file(CONFIGURE OUTPUT ${program}.runtimeconfig.json CONTENT [[{"runtimeOptions": {
  "framework": {"name": "@framework@", "version": "8.0.0"}, "rollForward": "LatestMajor",
  "configProperties": {"System.Globalization.Invariant": true}}}]])
endfunction()

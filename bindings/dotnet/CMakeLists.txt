# build/lib/Sonde.dll is for .NET 8 and later, and build/lib/netstandard2.0/Sonde.dll for Mono.
set(lib ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(built ${CMAKE_CURRENT_BINARY_DIR}/bin/Sonde)
set(options ${CMAKE_CURRENT_SOURCE_DIR}/Sonde.csproj -c Release --artifacts-path ${CMAKE_CURRENT_BINARY_DIR}
    -p:Version=${PROJECT_VERSION} --disable-build-servers --nologo -v quiet)
file(GLOB sources CONFIGURE_DEPENDS *.cs *.csproj)
add_custom_command(OUTPUT ${lib}/Sonde.dll ${lib}/netstandard2.0/Sonde.dll DEPENDS ${sources} VERBATIM
                   COMMAND ${sdk_dotnet} build ${options}
                   COMMAND ${CMAKE_COMMAND} -E copy ${built}/release_net8.0/Sonde.dll ${built}/release_net8.0/Sonde.xml ${lib}
                   COMMAND ${CMAKE_COMMAND} -E copy ${built}/release_netstandard2.0/Sonde.dll ${lib}/netstandard2.0/Sonde.dll)
add_custom_target(sonde_dotnet ALL DEPENDS ${lib}/Sonde.dll)
set(package ${PROJECT_BINARY_DIR}/packages/Sonde.${PROJECT_VERSION}.nupkg)
add_custom_command(OUTPUT ${package} DEPENDS ${lib}/Sonde.dll sonde_agent sonde_profile VERBATIM
                   COMMAND ${sdk_dotnet} pack ${options} --no-build -p:NativeLibraries=${lib} -o ${PROJECT_BINARY_DIR}/packages)
add_custom_target(sonde_nuget DEPENDS ${package})
add_dependencies(sonde_nuget sonde_dotnet)
install(FILES ${lib}/Sonde.dll ${lib}/Sonde.xml DESTINATION lib)

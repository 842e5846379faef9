# The target `packages` leaves them in the folder of that name.
set(packages ${PROJECT_BINARY_DIR}/packages)

set(CPACK_PACKAGE_NAME sonde)
set(CPACK_PACKAGE_CONTACT "The Sonde project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler for .NET, Mono and Node.js")
set(CPACK_PACKAGE_DESCRIPTION "Shows where CPU time, waiting and memory go, with no root, server or code change.")
set(CPACK_PACKAGE_FILE_NAME sonde-${PROJECT_VERSION}-linux-x64)
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libdw1")
include(CPack)

set(npm_package ${packages}/sonde-profiler-${PROJECT_VERSION}.tgz)
set(npm_stage ${PROJECT_BINARY_DIR}/npm)
add_custom_command(OUTPUT ${npm_package} DEPENDS sonde_agent sonde_profile ${node_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${npm_stage}/package ${packages}
                   COMMAND ${CMAKE_COMMAND} -E copy ${node_files} ${PROJECT_SOURCE_DIR}/LICENSE ${lib}/libsonde.so
                           ${lib}/libsonde-profile.so ${npm_stage}/package
                   COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/docs/javascript.md ${npm_stage}/package/README.md
                   COMMAND ${CMAKE_COMMAND} -E chdir ${npm_stage} ${CMAKE_COMMAND} -E tar czf ${npm_package} package)
set(tarball ${packages}/${CPACK_PACKAGE_FILE_NAME}.tar.gz)
add_custom_command(OUTPUT ${tarball} DEPENDS sonde sonde_agent sonde_profile ${generated} ${node_files} ${lib}/Sonde.dll VERBATIM
                   COMMAND ${CMAKE_CPACK_COMMAND} --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake -B ${packages}
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${packages}/_CPack_Packages)
set(tool_package ${packages}/Sonde.Tool.${PROJECT_VERSION}.nupkg)
file(GLOB tool_files CONFIGURE_DEPENDS bindings/tool/*.cs*)
add_custom_command(OUTPUT ${tool_package} DEPENDS sonde sonde_agent sonde_profile ${tool_files} ${node_files} VERBATIM
                   COMMAND ${sdk_dotnet} pack ${PROJECT_SOURCE_DIR}/bindings/tool -c Release --artifacts-path ${PROJECT_BINARY_DIR}/bindings/tool
                           -p:Version=${PROJECT_VERSION} -p:NativeTree=${PROJECT_BINARY_DIR} -o ${packages}
                           --disable-build-servers --nologo -v quiet)
add_custom_target(packages DEPENDS ${npm_package} ${tarball} ${tool_package})
add_dependencies(packages sonde_nuget sonde_manual)

find_package(GTest REQUIRED)
include(GoogleTest)
include_directories(.)
add_compile_options(-O1)

add_subdirectory(programs)
add_subdirectory(portable)

add_library(harness STATIC harness/child.cpp harness/recorded.cpp)
target_include_directories(harness PUBLIC .)
target_compile_definitions(harness PUBLIC SONDE_BUILD="${PROJECT_BINARY_DIR}" SONDE_SOURCES="${PROJECT_SOURCE_DIR}")
target_link_libraries(harness PUBLIC sonde_tool)

sources_in(test_sources tests/unit tests/live)
set(tested_alone coreclr/unwind_info.cpp mono/frames.cpp mono/spelling.cpp v8/code.cpp v8/code_table.cpp)
list(TRANSFORM tested_alone PREPEND ${PROJECT_SOURCE_DIR}/src/runtimes/)
add_executable(sonde_tests ${test_sources} ${tested_alone})
target_link_libraries(sonde_tests PRIVATE harness GTest::gmock_main dw elf)
add_dependencies(sonde_tests sonde programs packages portable_tests)
build_by_folder(sonde_tests)
# These count the user's timers or a thread's context switches, compare two timings of one pause, or suspend the program,
# which other tests would disturb.
set(alone "*TimersWhenTheyRunOut*:*OnlyCalmThreads*:*PausesAddUp*:*PausesTheOtherThreads*")
string(APPEND alone ":*Suspend.TheRuntimesWalker*:*Suspend.CpuTimeAddsUp*")
# These weigh a fraction of a second. With more runnable threads than cores, the tick can miss all of its end.
string(APPEND alone ":CApi.AProfileHolds*:CApi.EachMistake*:CApi.Segments*:*Mono.AKnownSplit*"
       ":*DotnetApi.StartsAndStops*:*DotnetApi.Chooses*:DotnetApi.LeavesAn*:*DotnetApi.LabelsFollow*"
       ":*AHundredAttaches*:*Mono.CodeKeepsItsName*:*Mono.AnUnhandled*:*Mono.TheLibraryStarts*")
# Two points need samples at the rate asked, and a thread that is often preempted gets only the tick.
string(APPEND alone ":*Cpu.KnownSplitWithNoSafePoint*:Cpu.WorksWhenSeccomp*:Cpu.WorksAsAnOrdinaryUser")
# A pool thread's wait for a core is wall time too, and this allows them little.
string(APPEND alone ":*WallTimeHasEveryStateInItsShare*")
gtest_discover_tests(sonde_tests TEST_FILTER "-${alone}" PROPERTIES TIMEOUT 400)
gtest_discover_tests(sonde_tests TEST_FILTER "${alone}" PROPERTIES TIMEOUT 400 RUN_SERIAL TRUE)

add_executable(sonde_soak soak/soak.cpp)
target_link_libraries(sonde_soak PRIVATE harness)
add_dependencies(sonde_soak sonde programs)

# `./dev` builds these two in folders of their own, with Clang and its sanitizers.
foreach(reader recording records elf eh_frame unwind_info pdb assembly imports heap_graph scripts)
  add_test(NAME Fuzz.${reader}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sanitized/fuzz.sh ${PROJECT_BINARY_DIR}/fuzz/bin/sonde_fuzz
                   ${PROJECT_BINARY_DIR}/programs ${reader} -seed=1 -runs=20000 -max_total_time=10)
endforeach()
# ThreadSanitizer cannot cope with the address randomisation of newer kernels.
add_test(NAME ThreadSanitizer COMMAND setarch -R ${PROJECT_BINARY_DIR}/threads/bin/sonde_threads_test)
# And this one with the toolchain of the release.
add_test(NAME Release.TheAgentRunsOnGlibc2.28
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/portable/released_agent.sh glibc ${PROJECT_BINARY_DIR}/release/lib)
set_tests_properties(Release.TheAgentRunsOnGlibc2.28 PROPERTIES RUN_SERIAL TRUE)

if(SONDE_SANITIZE STREQUAL "fuzz")
  add_executable(sonde_fuzz fuzz.cpp ${PROJECT_SOURCE_DIR}/src/runtimes/coreclr/unwind_info.cpp
                 ${PROJECT_SOURCE_DIR}/src/runtimes/v8/code.cpp)
  # Clang cannot keep inline functions, so fmt_library.cpp is empty here.
  target_link_libraries(sonde_fuzz PRIVATE sonde_tool fmt)
  target_link_options(sonde_fuzz PRIVATE -fsanitize=fuzzer)
else()
  find_package(GTest REQUIRED)
  add_executable(sonde_threads_test threads_test.cpp)
  target_link_libraries(sonde_threads_test PRIVATE sonde_base GTest::gtest_main)
endif()

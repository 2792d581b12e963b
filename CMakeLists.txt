cmake_minimum_required(VERSION 3.26)
project(grammarkit LANGUAGES CXX)

option(GRAMMARKIT_WERROR "Treat compiler warnings as errors" OFF)
option(GRAMMARKIT_VALIDATE "Check the invariants of the core as it runs; any sanitizer implies it" OFF)
set(GRAMMARKIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS grammarkit/core/*.cpp)
nanobind_add_module(_grammarkit STABLE_ABI NOMINSIZE LTO NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_grammarkit PRIVATE grammarkit/core)
target_link_libraries(_grammarkit PRIVATE Threads::Threads)
target_compile_options(_grammarkit PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wswitch-enum)

if(GRAMMARKIT_WERROR)
  target_compile_options(_grammarkit PRIVATE -Werror)
endif()
if(GRAMMARKIT_VALIDATE OR GRAMMARKIT_SANITIZE)
  target_compile_definitions(_grammarkit PRIVATE GRAMMARKIT_VALIDATE)
endif()
if(GRAMMARKIT_SANITIZE)
  target_compile_options(_grammarkit PRIVATE -fsanitize=${GRAMMARKIT_SANITIZE} -fno-sanitize-recover=all -O1)
  target_compile_definitions(_grammarkit PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(_grammarkit PRIVATE -fsanitize=${GRAMMARKIT_SANITIZE})
endif()

install(TARGETS _grammarkit LIBRARY DESTINATION .)

cmake_minimum_required(VERSION 3.16)
project(custom_layer C)
find_package(nninfer 0.1 REQUIRED)

add_library(custom STATIC custom.c)
nninfer_embed_kernels(custom maxout.cl)
target_link_libraries(custom PUBLIC nninfer::nninfer m)

add_executable(app app.c)
target_link_libraries(app custom)

add_executable(check check.c)
target_link_libraries(check custom)
enable_testing()
add_test(NAME check COMMAND check)

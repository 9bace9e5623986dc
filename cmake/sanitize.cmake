# For clang. Any finding ends the program.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
add_compile_options(-fsanitize=${PPL_SANITIZE} -fno-sanitize-recover=all -gline-tables-only -gdwarf-4)
add_compile_definitions(PPL_SANITIZED _GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${PPL_SANITIZE})
# Clang 19 warns at each std::stable_sort of libstdc++ 12, which calls a function it deprecates.
add_compile_options(-Wno-deprecated-declarations)

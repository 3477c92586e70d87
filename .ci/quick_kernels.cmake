# Relocatable code keeps the optimiser: without it, functions need more registers than the kernels that call them have.
set(is_whole $<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_SEPARABLE_COMPILATION>>>)
add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CUDA>,${is_whole}>:--Ofast-compile=max>)

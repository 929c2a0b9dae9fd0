cmake_minimum_required(VERSION 3.12)
project(edge_pred_nav2 CXX)

find_package(ament_cmake REQUIRED)
find_package(nav2_mppi_controller QUIET)
# From 1.4, which is Kilted, MPPI has Eigen's arrays in place of xtensor's. The node still builds.
if(NOT nav2_mppi_controller_FOUND OR nav2_mppi_controller_VERSION VERSION_GREATER_EQUAL 1.4)
  message(STATUS "Leaving out the critic, which needs the nav2_mppi_controller of Humble or Jazzy")
  ament_package()
  return()
endif()

set(XTENSOR_USE_XSIMD 1)
foreach(package edge_pred_msgs nav2_costmap_2d pluginlib xsimd xtensor)
  find_package(${package} REQUIRED)
endforeach()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(${PROJECT_NAME} SHARED src/forecast_critic.cpp src/inbox.cpp src/walker_layer.cpp)
target_include_directories(${PROJECT_NAME} PRIVATE include)
target_compile_features(${PROJECT_NAME} PRIVATE cxx_std_17)
# Without traps and errno, the compiler vectorises the scoring's clipping and roots.
target_compile_options(${PROJECT_NAME} PRIVATE -Wall -Wextra -fno-trapping-math -fno-math-errno)
ament_target_dependencies(${PROJECT_NAME} SYSTEM
  edge_pred_msgs nav2_costmap_2d nav2_mppi_controller pluginlib)

# These choose the layout and alignment of MPPI's tensors, so they must be as MPPI has them, and it
# does not export them. On aarch64 the compiler has none of the -m flags, for MPPI either.
target_compile_definitions(${PROJECT_NAME} PRIVATE XTENSOR_ENABLE_XSIMD XTENSOR_USE_XSIMD)
target_link_libraries(${PROJECT_NAME} xtensor xtensor::optimize xtensor::use_xsimd)
include(CheckCXXCompilerFlag)
foreach(flag -mno-avx512f -msse4.2 -mavx2 -mfma -fconcepts)
  string(MAKE_C_IDENTIFIER "HAS${flag}" has_flag)
  check_cxx_compiler_flag(${flag} ${has_flag})
  if(${has_flag})
    target_compile_options(${PROJECT_NAME} PRIVATE ${flag})
  endif()
endforeach()

install(TARGETS ${PROJECT_NAME} LIBRARY DESTINATION lib)
pluginlib_export_plugin_description_file(nav2_mppi_controller critics.xml)
pluginlib_export_plugin_description_file(nav2_costmap_2d layers.xml)
ament_package()

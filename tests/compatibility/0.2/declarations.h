/* The public declarations that nninfer 0.2 added, for interface_test.c. */
/* clang-format off */

/* graph.h */
FIELD(nninfer_value, exact, 112, bool);
FIELD(nninfer_setting, sizes, 32, const nninfer_size *);
FIELD(nninfer_node, outputs, 40, const nninfer_value *const *);
FIELD(nninfer_node, output_count, 48, size_t);
FUNCTION(nninfer_add_state, void (nninfer_graph *, const nninfer_value *, const nninfer_value *));
FUNCTION(nninfer_output_of, const nninfer_value *(const nninfer_value *, size_t));
FUNCTION(nninfer_is_open, bool (const nninfer_value *));
FUNCTION(nninfer_size_of, nninfer_size (const nninfer_value *, int));
FUNCTION(nninfer_add_sizes, const nninfer_value *(nninfer_graph *, const nninfer_shape *, const nninfer_size *));
FUNCTION(nninfer_size_at, nninfer_size (const nninfer_value *, int64_t));
FUNCTION(nninfer_fix_constant, const void *(const nninfer_value *));
FUNCTION(nninfer_read_back, const nninfer_value *(nninfer_graph *, const nninfer_value *, int64_t));
FUNCTION(nninfer_add_loop, bool (nninfer_graph *, nninfer_size, const nninfer_value **, size_t, size_t, nninfer_loop_body, void *));
FUNCTION(nninfer_origin, const nninfer_node *(const nninfer_value *));
FUNCTION(nninfer_next_state, const nninfer_value *(const nninfer_graph *, const nninfer_value *));
FUNCTION(nninfer_begin_history, const nninfer_value *(nninfer_graph *, const nninfer_value *, int));
FUNCTION(nninfer_end_history, void (nninfer_graph *, const nninfer_value *, const nninfer_value *));

/* layer.h */
CONSTANT(NNINFER_OPERAND_PACKED, 16);
CONSTANT(NNINFER_OPERAND_FACTOR, 32);
FIELD(nninfer_result, name, 0, const char *);
FIELD(nninfer_result, help, 8, const char *);
FIELD(nninfer_attribute, takes_sizes, 64, intptr_t);
FIELD(nninfer_map, jumps, 56, intptr_t);
FIELD(nninfer_map, evaluate_run, 64, void (*)(const float *, int64_t, const float *, int64_t, float *, int64_t));
FIELD(nninfer_map, evaluate_sizes, 72, nninfer_size (*)(const nninfer_node *, const nninfer_size *));
CONSTANT(NNINFER_PHASE_STATE, 5);
CONSTANT(NNINFER_PHASE_SIMPLIFY, 10);
CONSTANT(NNINFER_PHASE_FUSE, 20);
CONSTANT(NNINFER_PHASE_LAYOUT, 30);
CONSTANT(NNINFER_PHASE_FOLD, 40);
CONSTANT(NNINFER_REWRITE_SEVERAL_OUTPUTS, 1);
CONSTANT(NNINFER_REWRITE_REQUIRED, 2);
FIELD(nninfer_rewrite, name, 0, const char *);
FIELD(nninfer_rewrite, apply, 8, const nninfer_value *(*)(nninfer_graph *, const nninfer_node *));
FIELD(nninfer_rewrite, phase, 16, nninfer_phase);
FIELD(nninfer_rewrite, flags, 20, unsigned int);
FIXED_SIZE(nninfer_rewrite, 40);
FIELD(nninfer_derivative, type, 0, const char *);
FIELD(nninfer_derivative, slope, 8, const nninfer_value *(*)(nninfer_graph *, const nninfer_node *, size_t));
FIELD(nninfer_derivative, forward, 16, const nninfer_value *(*)(nninfer_graph *, const nninfer_node *, const nninfer_value *const *));
FIELD(nninfer_derivative, reverse, 24, const nninfer_value *(*)(nninfer_graph *, const nninfer_node *, size_t, const nninfer_value *));
FIXED_SIZE(nninfer_derivative, 48);
FIELD(nninfer_chain_rule, add, 0, const nninfer_value *(*)(nninfer_graph *, const nninfer_value *, const nninfer_value *));
FIELD(nninfer_chain_rule, multiply, 8, const nninfer_value *(*)(nninfer_graph *, const nninfer_value *, const nninfer_value *));
FIELD(nninfer_chain_rule, reshape, 16, const nninfer_value *(*)(nninfer_graph *, const nninfer_value *, const nninfer_shape *));
FIELD(nninfer_chain_rule, broadcast, 24, const nninfer_value *(*)(nninfer_graph *, const nninfer_value *, const nninfer_shape *));
FIELD(nninfer_chain_rule, transpose, 32, const nninfer_value *(*)(nninfer_graph *, const nninfer_value *));
FIXED_SIZE(nninfer_chain_rule, 56);
FIELD(nninfer_layer_type, results, 232, const nninfer_result *);
FIELD(nninfer_layer_type, reference_results, 240, nninfer_status (*)(const nninfer_node *, const void *const *, void *const *));
FIELD(nninfer_layer_type, rewrites, 248, const nninfer_rewrite *);
FIELD(nninfer_layer_type, infer_sizes, 256, bool (*)(const nninfer_node *, size_t, nninfer_size *));
FIELD(nninfer_layer_type, copied_inputs, 264, size_t);
FIELD(nninfer_layer_type, takes_types, 272, uint32_t);
FIELD(nninfer_layer_type, converts, 276, bool);
FIELD(nninfer_layer_type, draw, 280, void (*)(const nninfer_node *, uint64_t, void *));
FIELD(nninfer_layer_type, writes_part, 288, bool);
FIELD(nninfer_layer_type, extends, 289, bool);
FIELD(nninfer_layer_type, takes_last, 290, bool);
FIELD(nninfer_layer_type, follows_parameters, 291, bool);
FIELD(nninfer_layer_type, takes_masks, 292, bool);
FIELD(nninfer_layer_type, derivatives, 296, const nninfer_derivative *);
FIELD(nninfer_layer_type, chain_rule, 304, const nninfer_chain_rule *);
FUNCTION(nninfer_builtin_type, const nninfer_layer_type *(const char *));
FUNCTION(nninfer_results_of, const nninfer_result *(const nninfer_layer_type *));

/* nninfer.h */
CONSTANT(NNINFER_BFLOAT16, 5);
CONSTANT(NNINFER_FLOAT64, 6);
CONSTANT(NNINFER_INT8, 7);
CONSTANT(NNINFER_UINT8, 8);
CONSTANT(NNINFER_INT16, 9);
CONSTANT(NNINFER_UINT16, 10);
CONSTANT(NNINFER_UINT32, 11);
CONSTANT(NNINFER_UINT64, 12);
CONSTANT(NNINFER_INT4, 13);
CONSTANT(NNINFER_UINT4, 14);
CONSTANT(NNINFER_INT2, 15);
CONSTANT(NNINFER_UINT2, 16);
FIELD(nninfer_port, features, 104, const char *const *);
FIELD(nninfer_state_pair, input, 0, const char *);
FIELD(nninfer_state_pair, output, 8, const char *);
FIXED_SIZE(nninfer_state_pair, 16);
FIELD(nninfer_model_options, inputs, 88, const char *const *);
FIELD(nninfer_model_options, input_count, 96, size_t);
FIELD(nninfer_model_options, states, 104, const nninfer_state_pair *);
FIELD(nninfer_model_options, state_count, 112, size_t);
FIELD(nninfer_model_options, keep_files, 120, bool);
FIELD(nninfer_model_options, state_capacity, 128, size_t);
FIELD(nninfer_model_options, last_position, 136, const char *const *);
FIELD(nninfer_model_options, last_position_count, 144, size_t);
FIELD(nninfer_model_options, replaceable, 152, const char *const *);
FIELD(nninfer_model_options, replaceable_count, 160, size_t);
FIELD(nninfer_model_options, jacobian, 168, const char *);
FIELD(nninfer_model_options, vjp, 176, const char *);
FUNCTION(nninfer_inspect, nninfer_status (const char *, const nninfer_model_options *, char **));
FUNCTION(nninfer_model_metadata_key, const char *(const nninfer_model *, size_t));
FUNCTION(nninfer_model_metadata, const char *(const nninfer_model *, const char *));
FUNCTION(nninfer_model_imputes, nninfer_status (const nninfer_model *, size_t, bool *));
FUNCTION(nninfer_model_state_count, size_t (const nninfer_model *));
FUNCTION(nninfer_model_state, const nninfer_port *(const nninfer_model *, size_t));
FUNCTION(nninfer_model_reads_back, bool (const nninfer_model *));
FUNCTION(nninfer_model_optional_input, const char *(const nninfer_model *, size_t));
FUNCTION(nninfer_model_file, const char *(const nninfer_model *, size_t));
FUNCTION(nninfer_model_find_state, nninfer_status (const nninfer_model *, const char *, size_t *));
FIELD(nninfer_device_info, unusable, 120, const char *);
FIELD(nninfer_options, no_compile, 80, bool);
FIELD(nninfer_options, threads, 88, size_t);
FUNCTION(nninfer_prepare_range, nninfer_status (nninfer_session *, size_t, size_t, const nninfer_shape *, const nninfer_shape *, size_t));
FUNCTION(nninfer_save_bundle, nninfer_status (nninfer_session *, const char *));
FUNCTION(nninfer_pinned_alloc, nninfer_status (nninfer_session *, size_t, void **));
FUNCTION(nninfer_pinned_free, void (void *));
FIELD(nninfer_tensor, port, 0, const nninfer_port *);
FIELD(nninfer_tensor, data, 8, const void *);
FIELD(nninfer_tensor, bytes, 16, size_t);
FUNCTION(nninfer_run_results, nninfer_status (nninfer_session *, const nninfer_input *, size_t, size_t));
FUNCTION(nninfer_session_result, const nninfer_tensor *(const nninfer_session *, size_t));
FUNCTION(nninfer_stream_count, size_t (const nninfer_session *));
FUNCTION(nninfer_session_state, const nninfer_port *(const nninfer_session *, size_t));
FUNCTION(nninfer_reset_state, nninfer_status (nninfer_session *, const size_t *, size_t));
FUNCTION(nninfer_read_state, nninfer_status (nninfer_session *, size_t, size_t, size_t, nninfer_output));
FUNCTION(nninfer_set_state, nninfer_status (nninfer_session *, size_t, size_t, size_t, nninfer_input, const nninfer_shape *));
FUNCTION(nninfer_copy_state, nninfer_status (nninfer_session *, nninfer_session *));
FIELD(nninfer_emit_options, size, 0, size_t);
FIELD(nninfer_emit_options, precision, 8, nninfer_precision);
FUNCTION(nninfer_model_emit, nninfer_status (const nninfer_model *, const char *, const nninfer_emit_options *));
FUNCTION(nninfer_doctor, nninfer_status (const nninfer_model *, bool *, char **));

/* npy.h */
FUNCTION(nninfer_tensor_proto_read, nninfer_status (const void *, size_t, nninfer_array *, void **, char **));

/* onnx.h */
FIELD(nninfer_onnx_node, earlier_draws, 56, size_t);
FIELD(nninfer_onnx_operator, takes_types, 56, uintptr_t);
FUNCTION(nninfer_onnx_map_as, const nninfer_value *(nninfer_onnx_node *, const char *, int, size_t));
FUNCTION(nninfer_onnx_string_at, const char *(nninfer_onnx_node *, const char *, size_t));
FIELD(nninfer_onnx_size_list, items, 0, const nninfer_size *);
FIELD(nninfer_onnx_size_list, length, 8, size_t);
FUNCTION(nninfer_onnx_sizes, nninfer_onnx_size_list (nninfer_onnx_node *, const char *, int));
FIELD(nninfer_onnx_values, items, 0, const nninfer_value *const *);
FIELD(nninfer_onnx_values, count, 8, size_t);
FUNCTION(nninfer_onnx_block, nninfer_onnx_values (nninfer_onnx_node *, const char *, nninfer_onnx_values));

/* opencl.h */
FIELD(nninfer_cl_replacement, name, 0, const char *);
FIELD(nninfer_cl_replacement, type, 8, nninfer_type);
FIELD(nninfer_cl_replacement, buffer, 16, cl_mem);
FIELD(nninfer_cl_replacement, offset, 24, size_t);
FIXED_SIZE(nninfer_cl_replacement, 32);
FUNCTION(nninfer_cl_replace_parameters, nninfer_status (nninfer_session *, cl_command_queue, const nninfer_cl_replacement *, size_t));

/* parameters.h */
FUNCTION(nninfer_model_parameter_count, size_t (const nninfer_model *));
FUNCTION(nninfer_model_parameter, const nninfer_port *(const nninfer_model *, size_t));
FUNCTION(nninfer_read_parameter, nninfer_status (const nninfer_session *, const char *, nninfer_output));
FIELD(nninfer_replacement, name, 0, const char *);
FIELD(nninfer_replacement, tensor, 8, nninfer_input);
FIXED_SIZE(nninfer_replacement, 32);
FUNCTION(nninfer_replace_parameters, nninfer_status (nninfer_session *, const nninfer_replacement *, size_t));
FUNCTION(nninfer_load_parameters, nninfer_status (nninfer_session *, const char *, bool));

/* size.h */
FIELD(nninfer_size, value, 0, int64_t);
FIELD(nninfer_size, formula, 8, const struct nninfer_formula *);
FIXED_SIZE(nninfer_size, 16);
FUNCTION(nninfer_size_add, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_sub, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_mul, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_div, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_less, bool (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_equal, bool (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_min, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_max, nninfer_size (nninfer_size, nninfer_size));
FUNCTION(nninfer_size_fix, int64_t (nninfer_size));

/* stage.h */
CONSTANT(NNINFER_UNIT_SUBGROUP, 4);
FIELD(nninfer_target, subgroup_size, 32, int);
FIELD(nninfer_target, lanes, 36, int);
FIELD(nninfer_target, unit_registers, 40, int);
FIELD(nninfer_target, item_registers, 44, int);
FIELD(nninfer_target, spare_registers, 48, int);
FIELD(nninfer_target, hoists_loads, 52, bool);
FIELD(nninfer_target, emitted, 53, bool);
FIELD(nninfer_tile, chained, 32, bool);
FIELD(nninfer_tile, map_loads, 36, int);
FIELD(nninfer_tile, after_prologue, 40, bool);
FIELD(nninfer_tile, prologue_lines, 48, int64_t);
FIELD(nninfer_tile, prologue_width, 56, int64_t);
FIELD(nninfer_stage_plan, products, 256, double);
FIELD(nninfer_stage_plan, fetches, 264, bool);
FIELD(nninfer_stage_plan, stores_columns, 265, bool);
FIELD(nninfer_stage_plan, taken_lines, 272, int64_t);
FIELD(nninfer_stage_plan, taken_width, 280, int64_t);
FIELD(nninfer_stage, size, 208, size_t);
FIELD(nninfer_stage, can_be_prologue, 216, bool);
FIELD(nninfer_stage, can_take_prologue, 217, bool);
FUNCTION(nninfer_define_open, bool (nninfer_macros *, const char *, nninfer_size));
FUNCTION(nninfer_define_lines, bool (nninfer_macros *, const nninfer_value *, int64_t));

/* tensor.h */
FIELD(nninfer_type_info, name, 0, const char *);
FIELD(nninfer_type_info, kind, 8, nninfer_number_kind);
FIELD(nninfer_type_info, bits, 12, int);
FIELD(nninfer_type_info, size, 16, size_t);
FIELD(nninfer_type_info, computed, 24, nninfer_type);
FIELD(nninfer_type_info, onnx, 28, int);
FIELD(nninfer_type_info, opencl, 32, const char *);
FUNCTION(nninfer_type_info_of, const nninfer_type_info *(nninfer_type));
FUNCTION(nninfer_is_replaceable, bool (const nninfer_value *));
FIELD(nninfer_storage, type, 0, nninfer_type);
FIELD(nninfer_storage, offset, 4, int);
FIELD(nninfer_storage, was_narrow, 8, bool);
FIELD(nninfer_storage, many_zeros, 9, bool);
FIXED_SIZE(nninfer_storage, 12);
FUNCTION(nninfer_storage_of, nninfer_storage (const nninfer_value *));

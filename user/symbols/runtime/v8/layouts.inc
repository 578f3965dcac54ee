/* Made by scripts/v8-layouts. */
{
	.major = 11,
	.minor = 3,
	.layout.isolate_exit_fp = 384,
	.layout.isolate_entry_sp = 416,
	.layout.isolate_call_fp = 232,
	.layout.isolate_call_pc = 240,
	.layout.isolate_builtins = 72,
	.layout.bytecode_positions = 32,
	.layout.code_data = 16,
	.layout.code_positions = 24,
	.layout.plain_translation = 2,
	.layout.code_start = 40,
	.layout.code_size = 56,
	.layout.stream_code = 8,
	.layout.stream_body = 16,
	.layout.position_flag_bits = 1,
	.layout.heap.limit = 144,
	.layout.heap.kept = 2464,
	.layout.heap.witness = 4336,
	.layout.objects.map_table_type = 182,
	.layout.objects.set_table_type = 183,
	.layout.objects.weak_table_type = 177,
	.layout.objects.dictionary_type = 179,
	.layout.page.is_apart = 0,
	.layout.page.start = 24,
	.layout.page.end = 32,
	.layout.page.links = 264,
	.layout.objects.free_type = 251,
	.layout.objects.free_unit = 1,
	.bytecode_sizes =
		"AAAAABCDEEFBABAAAAABDDBBBCBBBAAABCCCDBBDDBDDCDDCCCDDDEDECCCCCCCCCCCCCCCCCCCCCCCCBBBBAAABBBDEEDEF"
		"ECDEEEFDDEECCCCCCCCBBBBAEDABDADCDBCCCCAAADBBBBBBBBBBBBBBBBBBBBBBDBCCEBAAAABAABDEDDABBAAAAAAAAAAA"
		"AAAAAAAAAAACEGIGICACAAAAACGGCCCECCCAAABEEEGCCGGCGGDGGEEEGGGHGHEEEEEEEEEEEEEEEEEEEEEEEECCCCAAACCC"
		"GIIGIKIEGIIGIFFIIEEEEEEEECCCCAGFACFAFEFCEEEEAAAGCCCCCCCCCCCCCCCCCCCCCCGCEEICAAAACAACGIGGACCAAAAA"
		"AAAAAAAAAAAAAAAAAEIMQKOEAEAAAAAEMMEEEIEEEAAABIIIMEEMMEMMFMMIIIMMMNMNIIIIIIIIIIIIIIIIIIIIIIIIEEEE"
		"AAAEEEMQQMQUQIMQQKOJJQQIIIIIIIIEEEEAKJAEJAJIJEIIIIAAAMEEEEEEEEEEEEEEEEEEEEEEMEIIQEAAAAEAAEMQMMAE"
		"EAAAAAAAAAAAAAAAAA",
},
{
	.major = 12,
	.minor = 4,
	.layout.isolate_exit_fp = 272,
	.layout.isolate_entry_sp = 424,
	.layout.isolate_call_fp = 240,
	.layout.isolate_call_pc = 248,
	.layout.isolate_builtins = 80,
	.layout.bytecode_positions = 24,
	.layout.code_data = 8,
	.layout.code_positions = 16,
	.layout.plain_translation = 12,
	.layout.code_start = 40,
	.layout.code_size = 52,
	.layout.stream_code = 8,
	.layout.stream_body = 32,
	.layout.position_flag_bits = 1,
	.layout.heap.limit = 48,
	.layout.heap.kept = 2040,
	.layout.heap.witness = 3976,
	.layout.objects.map_table_type = 181,
	.layout.objects.set_table_type = 182,
	.layout.objects.weak_table_type = 176,
	.layout.objects.dictionary_type = 178,
	.layout.page.is_apart = 1,
	.layout.page.start = 32,
	.layout.page.end = 40,
	.layout.page.links = 264,
	.layout.objects.free_type = 260,
	.layout.objects.free_unit = 1,
	.bytecode_sizes =
		"AAAAABCDEEFBABAAAAABDDBBBCBBBAAABCCCDBDBBDDBDDCDDCECCDDDEDECCCCCCCCCCCCCCCCCCCCCCCCBBBBAAABBBDEE"
		"DEFECDEEEFDDEECCCCCCCCCABBBAAEDABDADCDBCCCCAAADBBBBBBBBBBBBBBBBBBBBBBDBCCEBAAAABAABDEDDABBAAAAAA"
		"AAAAAAAAAAAAAAAACEGIGICACAAAAACGGCCCECCCAAABEEEGCGCCGGCGGDGGEIEEGGGHGHEEEEEEEEEEEEEEEEEEEEEEEECC"
		"CCAAACCCGIIGIKIEGIIGIFFIIEEEEEEEEEACCCAAGFACFAFEFCEEEEAAAGCCCCCCCCCCCCCCCCCCCCCCGCEEICAAAACAACGI"
		"GGACCAAAAAAAAAAAAAAAAAAAAAAEIMQKOEAEAAAAAEMMEEEIEEEAAABIIIMEMEEMMEMMFMMIQIIMMMNMNIIIIIIIIIIIIIII"
		"IIIIIIIIIEEEEAAAEEEMQQMQUQIMQQKOJJQQIIIIIIIIIAEEEAAKJAEJAJIJEIIIIAAAMEEEEEEEEEEEEEEEEEEEEEEMEIIQ"
		"EAAAAEAAEMQMMAEEAAAAAAAAAAAAAAAAA",
},
{
	.major = 13,
	.minor = 6,
	.layout.isolate_exit_fp = 320,
	.layout.isolate_entry_sp = 472,
	.layout.isolate_call_fp = 296,
	.layout.isolate_call_pc = 288,
	.layout.isolate_builtins = 88,
	.layout.bytecode_positions = 24,
	.layout.code_data = 8,
	.layout.code_positions = 16,
	.layout.plain_translation = 14,
	.layout.code_start = 40,
	.layout.code_size = 56,
	.layout.stream_code = 8,
	.layout.stream_body = 32,
	.layout.position_flag_bits = 1,
	.layout.heap.limit = 56,
	.layout.heap.kept = 2104,
	.layout.heap.witness = 3400,
	.layout.objects.map_table_type = 212,
	.layout.objects.set_table_type = 213,
	.layout.objects.weak_table_type = 207,
	.layout.objects.dictionary_type = 209,
	.layout.page.is_apart = 1,
	.layout.page.start = 72,
	.layout.page.end = 56,
	.layout.page.links = 264,
	.layout.objects.free_type = 268,
	.layout.objects.free_unit = 1,
	.bytecode_sizes =
		"AAAAABCDEEFBABAAAAABDDDBBBBCBBBAAABCCCDBDBBDDDBDDDCDDCECCDDDEDECCCCCCCCCCCCCCCCCCCCCCCCBBBBAABBB"
		"BDEEDEFECDEEEFDDEECCCCCCCCCABBBAAEDABDADCDBCCCCAAADBBBBBBBBBBDBBBBBBBBBBBBDDBCEBAAAABAABDEDDABBA"
		"AAAAAAAAAAAAAAAAAAAAACEGIGICACAAAAACGGGCCCCECCCAAABEEEGCGCCGGGCGGGDGGEIEEGGGHGHEEEEEEEEEEEEEEEEE"
		"EEEEEEECCCCAACCCCGIIGIKIEGIIGIFFIIEEEEEEEEEACCCAAGFACFAFEFCEEEEAAAGCCCCCCCCCCGCCCCCCCCCCCCGGCEIC"
		"AAAACAACGIGGACCAAAAAAAAAAAAAAAAAAAAAAEIMQKOEAEAAAAAEMMMEEEEIEEEAAABIIIMEMEEMMMEMMMFMMIQIIMMMNMNI"
		"IIIIIIIIIIIIIIIIIIIIIIIEEEEAAEEEEMQQMQUQIMQQKOJJQQIIIIIIIIIAEEEAAKJAEJAJIJEIIIIAAAMEEEEEEEEEEMEE"
		"EEEEEEEEEEMMEIQEAAAAEAAEMQMMAEEAAAAAAAAAAAAAAAAA",
},
{
	.major = 14,
	.minor = 1,
	.layout.isolate_exit_fp = 328,
	.layout.isolate_entry_sp = 480,
	.layout.isolate_call_fp = 304,
	.layout.isolate_call_pc = 296,
	.layout.isolate_builtins = 88,
	.layout.bytecode_positions = 24,
	.layout.code_data = 8,
	.layout.code_positions = 16,
	.layout.plain_translation = 14,
	.layout.code_start = 40,
	.layout.code_size = 56,
	.layout.stream_code = 8,
	.layout.stream_body = 32,
	.layout.position_flag_bits = 2,
	.layout.heap.limit = 56,
	.layout.heap.kept = 2096,
	.layout.heap.witness = 2816,
	.layout.objects.map_table_type = 212,
	.layout.objects.set_table_type = 213,
	.layout.objects.weak_table_type = 207,
	.layout.objects.dictionary_type = 209,
	.layout.page.is_apart = 1,
	.layout.page.start = 72,
	.layout.page.end = 56,
	.layout.page.links = 272,
	.layout.objects.free_type = 271,
	.layout.objects.free_unit = 1,
	.bytecode_sizes =
		"AAAAABCDEEFBABAAAAABDDDBBBBCBBBAAABCCCDBDBBDDDBDDDCDDCECCDDDEDEBCCCCCCCCCCCCDCCCCCCCCCCCCBBBBAAB"
		"BBBDEEDEFECDEEEFDDEECCCCCCCCCABBBAAEDABDADCDBCCCCCAAADBBBBBBBBBBDBBBBBBBBBBBBDDBCEBDAAAABAABDEDD"
		"ABBAAAAAAAAAAAAAAAAAAAAAACEGIGICACAAAAACGGGCCCCECCCAAABEEEGCGCCGGGCGGGDGGEIEEGGGHGHCEEEEEEEEEEEE"
		"FEEEEEEEEEEEECCCCAACCCCGIIGIKIEGIIGIFFIIEEEEEEEEEACCCAAGFACFAFEFCEEEEEAAAGCCCCCCCCCCGCCCCCCCCCCC"
		"CGGCEICGAAAACAACGIGGACCAAAAAAAAAAAAAAAAAAAAAAEIMQKOEAEAAAAAEMMMEEEEIEEEAAABIIIMEMEEMMMEMMMFMMIQI"
		"IMMMNMNEIIIIIIIIIIIIJIIIIIIIIIIIIEEEEAAEEEEMQQMQUQIMQQKOJJQQIIIIIIIIIAEEEAAKJAEJAJIJEIIIIIAAAMEE"
		"EEEEEEEEMEEEEEEEEEEEEMMEIQEMAAAAEAAEMQMMAEEAAAAAAAAAAAAAAAAA",
},
{
	.major = 14,
	.minor = 6,
	.layout.isolate_exit_fp = 328,
	.layout.isolate_entry_sp = 480,
	.layout.isolate_call_fp = 304,
	.layout.isolate_call_pc = 296,
	.layout.isolate_builtins = 88,
	.layout.bytecode_positions = 24,
	.layout.code_data = 8,
	.layout.code_positions = 16,
	.layout.plain_translation = 14,
	.layout.code_start = 40,
	.layout.code_size = 56,
	.layout.stream_code = 8,
	.layout.stream_body = 32,
	.layout.position_flag_bits = 2,
	.layout.heap.limit = 48,
	.layout.heap.kept = 72,
	.layout.heap.witness = 0,
	.layout.objects.map_table_type = 212,
	.layout.objects.set_table_type = 213,
	.layout.objects.weak_table_type = 207,
	.layout.objects.dictionary_type = 209,
	.layout.page.is_apart = 1,
	.layout.page.start = 72,
	.layout.page.end = 56,
	.layout.page.links = 256,
	.layout.objects.free_type = 273,
	.layout.objects.free_unit = 8,
	.bytecode_sizes =
		"AAAAABCDEEFBABAAAAABDDDBBBBCBBBAAABCCCDBDBBDDDBDDDCDDCECCDDDEDECCCCCCCCCCCCCDCCCCCCCCCCCCBBBBAAB"
		"BBBDEEDEFECDEEEFDDEECDDDDDDCCABBBAAEDABDADCDBCCCCCAAADBBBBBBBBBBDBBBBBBBBBBBBDDBCEBEAAAABAABDEDD"
		"ABBAAAAAAAAAAAAAAAAAAAAAACEGIGICACAAAAACGGGCCCCECCCAAABEEEGCGCCGGGCGGGDGGEIEEGGGHGHEEEEEEEEEEEEE"
		"FEEEEEEEEEEEECCCCAACCCCGIIGIKIEGIIGIFFIIEEEEEEEEEACCCAAGFACFAFEFCEEEEEAAAGCCCCCCCCCCGCCCCCCCCCCC"
		"CGGCEICIAAAACAACGIGGACBAAAAAAAAAAAAAAAAAAAAAAEIMQKOEAEAAAAAEMMMEEEEIEEEAAABIIIMEMEEMMMEMMMFMMIQI"
		"IMMMNMNIIIIIIIIIIIIIJIIIIIIIIIIIIEEEEAAEEEEMQQMQUQIMQQKOJJQQIGGGGGGIIAEEEAAKJAEJAJIJEIIIIIAAAMEE"
		"EEEEEEEEMEEEEEEEEEEEEMMEIQEQAAAAEAAEMQMMAEBAAAAAAAAAAAAAAAAA",
},

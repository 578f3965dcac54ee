/* Each comment gives the instruction that the bytes encode. */
#include "tests/unit/unit.h"

#include "user/diagnose/crash/instruction.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R12 = 12,
	R13
};

#define NONE 1

static uint64_t operand_of(const char *bytes, size_t size)
{
	uint64_t registers[REGISTER_COUNT], pointer;
	uint8_t code[16] = {0};

	for (uint64_t i = 0; i < REGISTER_COUNT; i++)
		registers[i] = (i + 1) << 48;
	memcpy(code, bytes, size);
	return instruction_use(code, registers, &pointer) >= USE_POINTER ? pointer : NONE;
}

#define VALUE(name) (((name) + 1ULL) << 48)
#define assert_operand(bytes, expected) assert_int_equal(operand_of(bytes, sizeof(bytes) - 1), expected)

TEST(memory_operands_are_worked_out)
{
	assert_operand("\xc6\x07\x01", VALUE(RDI)); /* movb $1, (%rdi) */
	assert_operand("\x48\x8b\x45\xf8", VALUE(RBP) - 8); /* mov -8(%rbp), %rax */
	assert_operand("\x4b\x8b\x44\xc5\x10",
		       VALUE(R13) + 8 * VALUE(R8) + 16); /* mov 16(%r13,%r8,8), %rax */
	assert_operand("\x41\x0f\x29\x04\x24", VALUE(R12)); /* movaps %xmm0, (%r12) */
	assert_operand("\xc5\xfe\x6f\x06", VALUE(RSI)); /* vmovdqu (%rsi), %ymm0 */
	assert_operand("\xf0\x48\x0f\xb1\x93\x00\x01\x00\x00",
		       VALUE(RBX) + 256); /* lock cmpxchg %rdx, 256(%rbx) */
	assert_operand("\xff\xd1", VALUE(RCX)); /* call *%rcx */
	assert_operand("\xf3\xa4", VALUE(RDI)); /* rep movsb */
}

TEST(every_opcode_map_of_vex_and_evex_is_read)
{
	assert_operand("\xc4\xe2\x7d\x00\x06", VALUE(RSI)); /* vpshufb (%rsi), %ymm0, %ymm0 */
	assert_operand("\xc4\xe2\x7d\x30\x07", VALUE(RDI)); /* vpmovzxbw (%rdi), %ymm0 */
	assert_operand("\xc4\xc3\x7d\x0f\x45\x20\x04",
		       VALUE(R13) + 32); /* vpalignr $4, 32(%r13), %ymm0, %ymm0 */
	assert_operand("\x62\xf3\x7d\x20\x3f\x07\x00", VALUE(RDI)); /* vpcmpeqb (%rdi), %ymm16, %k0 */
	assert_operand("\x62\xe1\xfe\x48\x6f\x46\x01", VALUE(RSI) + 64); /* vmovdqu64 64(%rsi), %zmm16 */
}

TEST(a_string_instruction_uses_only_its_own_registers)
{
	uint64_t registers[REGISTER_COUNT] = {[RSI] = VALUE(RSI) << 8, [RDI] = 0x1000}, pointer;

	assert_operand("\xac", VALUE(RSI)); /* lodsb */
	assert_operand("\xaa", VALUE(RDI)); /* stosb */
	assert_operand("\xae", VALUE(RDI)); /* scasb */
	assert_operand("\xa8\x01", NONE); /* test $1, %al */
	assert_int_equal(instruction_use((uint8_t[16]){0xa4}, registers, &pointer), USE_POINTER); /* movsb */
	assert_int_equal(pointer, registers[RSI]);
}

TEST(only_a_wide_operand_can_be_misaligned)
{
	uint64_t registers[REGISTER_COUNT] = {[RAX] = 0x1008, [RCX] = 0x1010}, pointer;

	/* movaps (%rax), %xmm0; vmovdqa (%rcx), %ymm0; movaps (%rcx), %xmm0; call *(%rax); ret */
	assert_int_equal(instruction_use((uint8_t[16]){0x0f, 0x28, 0x00}, registers, &pointer),
			 USE_MISALIGNED);
	assert_int_equal(instruction_use((uint8_t[16]){0xc5, 0xfd, 0x6f, 0x01}, registers, &pointer),
			 USE_MISALIGNED);
	assert_int_equal(instruction_use((uint8_t[16]){0x0f, 0x28, 0x01}, registers, &pointer), USE_POINTER);
	assert_int_equal(instruction_use((uint8_t[16]){0xff, 0x10}, registers, &pointer), USE_POINTER);
	assert_int_equal(instruction_use((uint8_t[16]){0xc3}, registers, &pointer), USE_RETURN);
}

TEST(other_instructions_give_no_pointer)
{
	assert_operand("\xf4", NONE); /* hlt */
	assert_operand("\x0f\x30", NONE); /* wrmsr */
	assert_operand("\xcd\x29", NONE); /* int $0x29 */
	assert_operand("\x48\x89\xc3", NONE); /* mov %rax, %rbx */
	assert_operand("\x64\x48\x8b\x00", NONE); /* mov %fs:(%rax), %rax */
	assert_operand("\x0f\x28\x05\x01\x00\x00\x00", NONE); /* movaps 1(%rip), %xmm0 */
}

TEST(no_bytes_lead_the_decoder_out_of_the_instruction)
{
	static const uint8_t telling[] = {0x66, 0xf3, 0x48, 0x0f, 0x38, 0x62,
					  0xc4, 0xc5, 0x84, 0x8b, 0x25, 0xff};
	uint64_t generator = test_seed(), registers[REGISTER_COUNT] = {0}, pointer, decoded = 0;

	for (int round = 0; round < 200000; round++) {
		uint8_t code[16];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = telling[next_random(&generator, sizeof(telling))];
		decoded += instruction_use(code, registers, &pointer) != USE_UNKNOWN;
	}
	assert_true(decoded > 0);
}

RUN_TESTS(CASE(memory_operands_are_worked_out), CASE(every_opcode_map_of_vex_and_evex_is_read),
	  CASE(a_string_instruction_uses_only_its_own_registers), CASE(only_a_wide_operand_can_be_misaligned),
	  CASE(other_instructions_give_no_pointer), CASE(no_bytes_lead_the_decoder_out_of_the_instruction))

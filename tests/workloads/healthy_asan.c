/* Healthy under -fsanitize=address. With an argument: a real NULL write, which ASan turns into exit(1). */
#include <stdlib.h>
int main(int argc, char **argv)
{
	for (int i = 0; i < 1000; i++) {
		char *volatile p = malloc(i * 100 + 1);
		p[0] = 1;
		free(p);
	}
	if (argc > 1) {
		volatile int *volatile z = 0;
		*z = 1;
	}
	return 0;
}

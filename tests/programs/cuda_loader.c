// A library that keeps CUDA's functions in variables of the same names, as cuew does.
int (*cuInit)(unsigned);
int (**table[])(unsigned) = {&cuInit};

static int answer(unsigned flags) { return (int)flags + 40; }

__attribute__((constructor)) static void load(void) {
  if (!cuInit) cuInit = answer;
}

int through_table(void) { return (*table[0])(1); }

extern int (*cuInit)(unsigned);

int through_variable(void) { return cuInit(2); }

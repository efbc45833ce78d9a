# A 32-bit program that needs no 32-bit headers or start files to build. It prints "hello".
.globl _start
_start:
  mov $4, %eax  # write
  mov $1, %ebx
  mov $text, %ecx
  mov $6, %edx
  int $0x80
  mov $1, %eax  # exit
  xor %ebx, %ebx
  int $0x80
text:
  .ascii "hello\n"

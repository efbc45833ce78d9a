import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import java.util.zip.Deflater;

// Compiled code, threads, native buffers, a caught SIGSEGV and a child process.
public class Churn {
  static int work(int index) {
    String text = index % 1000 == 0 ? null : Integer.toString(index);
    try {
      if (index % 100 == 1) new Deflater().end();
      return text.length() + (index % 500 == 2 ? ByteBuffer.allocateDirect(1000).capacity() : 0);
    } catch (NullPointerException expected) {
      return 0;
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println(IntStream.range(0, 300_000).parallel().map(Churn::work).sum());
    Process child = new ProcessBuilder("echo", "child").redirectErrorStream(true).start();
    System.out.write(child.getInputStream().readAllBytes());
    System.exit(3);
  }
}

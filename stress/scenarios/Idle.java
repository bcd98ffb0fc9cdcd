// run: one    | -Xms1g -Xmx1g | rate=100000 warmup=1
// run: busy   | -Xms1g -Xmx1g | rate=100000 warmup=1 threads=2
// run: parked | -Xms1g -Xmx1g | rate=100000 warmup=1 threads=2 park=1

/** Allocates nothing: the noise floor of the machine and of the VM's own threads, for each way of waiting. */
public class Idle {
    public static void main(String[] args) throws InterruptedException {
        new OpenLoop(args).run(thread -> request -> {
            long sum = request;
            for (int i = 0; i < 500; i++) sum = OpenLoop.mix(sum, i);
            return sum;
        });
    }
}

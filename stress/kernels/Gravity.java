// run: | -Xmx1g |
import java.util.SplittableRandom;

/** Scalar floating point on object fields: an n-body simulation with softened gravity. */
public class Gravity {
    static final class Body {
        double x, y, z, vx, vy, vz, mass;
    }

    static void step(Body[] bodies, double dt) {
        for (int i = 0; i < bodies.length; i++) {
            Body a = bodies[i];
            for (int j = 0; j < i; j++) {
                Body b = bodies[j];
                double dx = b.x - a.x, dy = b.y - a.y, dz = b.z - a.z;
                double square = dx * dx + dy * dy + dz * dz + 0.01;
                double pull = dt / (square * Math.sqrt(square));
                double onA = pull * b.mass, onB = pull * a.mass;
                a.vx += dx * onA;
                a.vy += dy * onA;
                a.vz += dz * onA;
                b.vx -= dx * onB;
                b.vy -= dy * onB;
                b.vz -= dz * onB;
            }
        }
        for (Body body : bodies) {
            body.x += body.vx * dt;
            body.y += body.vy * dt;
            body.z += body.vz * dt;
        }
    }

    static double kineticEnergyAfter(int count, int steps) {
        SplittableRandom random = new SplittableRandom(count);
        Body[] bodies = new Body[count];
        for (int i = 0; i < count; i++) {
            Body body = bodies[i] = new Body();
            body.x = random.nextDouble() * 10;
            body.y = random.nextDouble() * 10;
            body.z = random.nextDouble() * 10;
            body.mass = 0.5 + random.nextDouble();
        }
        for (int i = 0; i < steps; i++) step(bodies, 0.001);
        double energy = 0;
        for (Body body : bodies) energy += body.mass * (body.vx * body.vx + body.vy * body.vy + body.vz * body.vz) / 2;
        return energy;
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 30, () -> kineticEnergyAfter(6, 300_000) + " " + kineticEnergyAfter(200, 300));
    }
}

package greeter;

public class Main {
    public static void main(String[] arguments) {
        System.out.println(Main.class.getModule() + " " + String.join(" ", arguments));
    }
}

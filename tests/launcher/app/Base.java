abstract class Base {
    abstract String name();

    void main() {
        System.out.println(name());
    }
}

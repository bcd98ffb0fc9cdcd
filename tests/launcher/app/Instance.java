/** Inherits a main method that is not static or public, and takes no arguments. */
class Instance extends Base {
    @Override
    String name() {
        return "instance main";
    }
}

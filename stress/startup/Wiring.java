// run: | -Xmx256m |

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.util.Map;

/** What a framework does first: it reads annotations, fills fields and calls methods by reflection, through a proxy. */
public class Wiring {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Setting { String value(); }

    interface Greeting { String greet(String name, int times); }

    public static class Greeter implements Greeting {
        @Setting("word") private String word;
        @Setting("width") private int width;

        @Override
        public String greet(String name, int times) { return (word + " " + name + " ".repeat(width)).repeat(times); }
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Map<String, Object> settings = Map.of("word", "Hello", "width", 2);
        Object bean = Class.forName("Wiring$Greeter").getConstructor().newInstance();
        for (Field field : bean.getClass().getDeclaredFields()) {
            field.setAccessible(true);
            field.set(bean, settings.get(field.getAnnotation(Setting.class).value()));
        }
        Greeting greeting = (Greeting) Proxy.newProxyInstance(Wiring.class.getClassLoader(),
                new Class<?>[] {Greeting.class},
                (_, method, arguments) -> method.invoke(bean, arguments));
        System.out.println(greeting.greet("world", 2));
    }
}

// flags: --add-exports=java.base/jdk.internal.reflect=ALL-UNNAMED --add-exports=java.base/jdk.internal.access=ALL-UNNAMED
import module java.base;

import jdk.internal.access.SharedSecrets;

/** The library's view of a class's constant pool: each accessor at each index. */
public class ConstantPools {
    public static void main(String[] args) throws Exception {
        Class<?> type = new Show.Loader().add("Pool", builder -> {
            var constants = builder.constantPool();
            for (ConstantDesc value : List.<ConstantDesc>of(1, 2L, 3f, 4d, "five")) constants.loadableConstantEntry(value);
            constants.fieldRefEntry(ConstantDescs.CD_Integer, "MAX_VALUE", ConstantDescs.CD_int);
            constants.methodRefEntry(ConstantDescs.CD_Integer, "intValue", Show.Loader.sig("()I"));
            constants.methodRefEntry(Show.Loader.type("Absent"), "intValue", Show.Loader.sig("()I"));
        }).loadClass("Pool");
        Class.forName("Pool", true, type.getClassLoader());
        var pool = SharedSecrets.getJavaLangAccess().getConstantPool(type);
        List<IntFunction<Object>> accessors = List.of(pool::getIntAt, pool::getLongAt, pool::getFloatAt, pool::getDoubleAt,
                pool::getStringAt, pool::getUTF8At, pool::getClassAt, pool::getClassAtIfLoaded, pool::getFieldAt,
                pool::getMethodAt, pool::getMethodAtIfLoaded, pool::getMemberRefInfoAt, pool::getClassRefIndexAt,
                pool::getNameAndTypeRefIndexAt, pool::getNameAndTypeRefInfoAt, pool::getTagAt);
        for (int i = 0; i <= pool.getSize(); i++) {
            int index = i;
            Show.line("#" + index, accessors.stream().map(accessor -> Show.outcome(() -> accessor.apply(index)))
                    .filter(outcome -> !"throws java.lang.IllegalArgumentException".equals(outcome)).toArray());
        }
    }
}

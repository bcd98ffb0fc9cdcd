// A native method for an agent to wrap, and a native agent that needs more of JVMTI than rjvm has.
#include <jvmti.h>

JNIEXPORT jint JNICALL Java_Changes_00024Wrapped_answer(JNIEnv *env, jclass class) {
    return 42;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiEnv *jvmti;
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION);
    (*jvmti)->ForceGarbageCollection(jvmti);
    return 0;
}

// One library that is both the JNI side of Calls.java and the addon of calls.js. It declares the little that
// it uses of each interface, so it needs neither's headers.
#include <stddef.h>
#include <stdint.h>

static volatile uint64_t state;

__attribute__((noinline)) static void native_work(void) {
    for (int left = 100000; left > 0; --left) state = state * 31 + 1;
}

// A JNIEnv points to a table of functions, whose places the JNI specification fixes.
enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_LONG_METHOD = 135 };
typedef void (*Function)(void);
typedef void* GetMethod(Function** jni, void* owner, const char* name, const char* signature);
typedef int64_t CallMethod(Function** jni, void* owner, void* method, ...);

int64_t Java_Calls_throughC(Function** jni, void* owner, int64_t value) {
    native_work();
    void* method = ((GetMethod*)(*jni)[GET_STATIC_METHOD_ID])(jni, owner, "callback", "(J)J");
    return ((CallMethod*)(*jni)[CALL_STATIC_LONG_METHOD])(jni, owner, method, value) + 1;
}

typedef void* Callback(void* node, void* call);
__attribute__((weak)) int napi_get_cb_info(void* node, void* call, size_t* count, void** arguments,
                                           void** self, void** data);
__attribute__((weak)) int napi_call_function(void* node, void* self, void* function, size_t count,
                                             void** arguments, void** result);
__attribute__((weak)) int napi_create_function(void* node, const char* name, size_t length,
                                               Callback* callback, void* data, void** result);

static void* through_addon(void* node, void* call) {
    size_t count = 1;
    void* function = NULL;
    void* self = NULL;
    void* result = NULL;
    native_work();
    napi_get_cb_info(node, call, &count, &function, &self, NULL);
    napi_call_function(node, self, function, 0, NULL, &result);
    return result;
}

void* napi_register_module_v1(void* node, void* exports) {
    napi_create_function(node, "", 0, through_addon, NULL, &exports);
    return exports;
}
